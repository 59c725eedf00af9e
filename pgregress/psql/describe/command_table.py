"""This module finds the describe command that a name stands for, and runs it."""

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from pgregress.psql.describe import definitions
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listings import (
    cluster_objects,
    data_types,
    database_objects,
    relations,
    routines,
    text_search,
)
from pgregress.psql.describe.relation_details import describe_relations
from pgregress.psql.errors import invalid, odd_answer
from pgregress.psql.session import Session
from pgregress.psql.versions import Behaviour
from pgregress.script.arguments import Arguments

_WHOLE_LINE = -1
_NAME_AND_TYPES = 101  # a function has at most a hundred arguments


class _Form(NamedTuple):
    """A _Form is one way to write a describe command, with the function that runs it."""

    name: str  # without suffixes
    run: Callable[[DescribeRequest], None]
    patterns: int = 1  # how many arguments it reads
    # This regex matches the suffixes. Most commands ignore suffixes that they do not know.
    # `{x}` stands for the letter x if this version of psql has that suffix.
    suffixes: str = ".*"
    since: int = 0  # the first psql that has it
    plus: Callable[[DescribeRequest], None] | None = None  # replaces `run` with the + suffix


def _relations(request: DescribeRequest) -> None:
    (describe_relations if request.patterns else relations.all_but_indexes)(request)


# The first form that matches a name is used.
_FORMS = (
    _Form("d", _relations, suffixes="([+S].*)?"),
    _Form("d", relations.relations, suffixes="[tivmsE].*"),
    _Form("da", routines.AGGREGATES),
    _Form("dA", routines.ACCESS_METHODS, suffixes="([+{x}].*)?"),
    _Form("dAc", routines.OPERATOR_CLASSES, 2),
    _Form("dAf", routines.OPERATOR_FAMILIES, 2),
    _Form("dAo", routines.FAMILY_OPERATORS, 2),
    _Form("dAp", routines.SUPPORT_FUNCTIONS, 2),
    _Form("db", cluster_objects.TABLESPACES),
    _Form("dconfig", cluster_objects.parameters),
    _Form("dc", data_types.CONVERSIONS),
    _Form("dC", data_types.CASTS),
    _Form("ddp", cluster_objects.DEFAULT_PRIVILEGES),
    _Form("dd", database_objects.COMMENTS),
    _Form("dD", data_types.DOMAINS),
    _Form("des", database_objects.FOREIGN_SERVERS),
    _Form("det", database_objects.FOREIGN_TABLES),
    _Form("deu", database_objects.USER_MAPPINGS),
    _Form("dew", database_objects.FOREIGN_WRAPPERS),
    _Form("df", routines.functions, _NAME_AND_TYPES, "([anptwS+{x}].*)?"),
    _Form("dF", text_search.CONFIGURATIONS, 1, "([+{x}].*)?", plus=text_search.config_details),
    _Form("dFd", text_search.DICTIONARIES),
    _Form("dFp", text_search.PARSERS, plus=text_search.parser_details),
    _Form("dFt", text_search.TEMPLATES),
    _Form("dg", cluster_objects.ROLES),
    _Form("dl", database_objects.LARGE_OBJECTS),
    _Form("dL", routines.LANGUAGES),
    _Form("dn", database_objects.schemas),
    _Form("do", routines.operators, _NAME_AND_TYPES),
    _Form("dO", data_types.COLLATIONS),
    _Form("dp", relations.relation_privileges),
    _Form("dP", relations.partitioned, suffixes="([tin+{x}].*)?"),
    _Form("drds", cluster_objects.settings, 2),
    _Form("drg", cluster_objects.GRANTS, since=16),
    _Form("dRp", database_objects.PUBLICATIONS, plus=database_objects.publication_details),
    _Form("dRs", database_objects.subscriptions),
    _Form("dT", data_types.types),
    _Form("du", cluster_objects.ROLES),
    _Form("dx", database_objects.EXTENSIONS, plus=database_objects.extension_details),
    _Form("dX", relations.statistics),
    _Form("dy", database_objects.EVENT_TRIGGERS),
    _Form("l", cluster_objects.DATABASES, suffixes=r"(ist)?\+?"),
    _Form("l", cluster_objects.DATABASES, suffixes=r"(ist)?(x\+?|\+x)", since=18),
    _Form("lo_list", database_objects.LARGE_OBJECTS, 2, r"\+?"),
    _Form("lo_list", database_objects.LARGE_OBJECTS, 2, since=18),
    _Form("sf", definitions.function, _WHOLE_LINE, r"\+?"),
    _Form("sv", definitions.view, _WHOLE_LINE, r"\+?"),
    _Form("z", relations.relation_privileges, suffixes=""),
    _Form("z", relations.relation_privileges, suffixes="S", since=16),
    _Form("z", relations.relation_privileges, suffixes="S?x|xS", since=18),
)


def describe(session: Session, arguments: Arguments) -> None:
    """Run the command that `arguments` names, such as `dt+`."""
    found = _find(arguments.name, session.behaviour)
    if found.patterns == _WHOLE_LINE:
        patterns = [arguments.whole_line()]
    else:
        patterns = list(islice(iter(arguments.pattern, None), found.patterns))
    request = DescribeRequest(session, arguments.name.removeprefix(found.name), patterns)
    try:
        (found.plus if found.plus and request.verbose else found.run)(request)
    except (LookupError, TypeError, ValueError) as error:
        # Young engines answer catalog queries that they do not understand with canned rows.
        raise odd_answer(arguments) from error


def _find(name: str, psql: Behaviour) -> _Form:
    for command in _FORMS:
        if name.startswith(command.name) and command.since <= psql.version.major:
            suffixes = command.suffixes.format(x="x" if psql.has_expanded_suffix else "")
            if re.fullmatch(suffixes, name.removeprefix(command.name)):
                return command
    raise invalid(name)
