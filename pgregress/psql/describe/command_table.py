"""From a command's name to what it prints."""

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from pgregress.psql.describe import definitions
from pgregress.psql.describe.context import DescribeRequest, Host, UnknownCommandError
from pgregress.psql.describe.listings import (
    access_methods,
    cluster,
    database,
    foreign,
    relations,
    replication,
    roles,
    routines,
    text_search,
    types,
)
from pgregress.psql.describe.relation_details import describe_relations
from pgregress.psql.versions import Behaviour
from pgregress.script.arguments import Arguments

_WHOLE_LINE = -1
_NAME_AND_TYPES = 101  # a function has at most a hundred arguments


class _Form(NamedTuple):
    name: str  # with its suffixes left out
    run: Callable[[DescribeRequest], None]
    patterns: int = 1  # how many arguments it reads
    # A regular expression for the suffixes. Most commands ignore those that they do not know.
    # `{x}` is the letter x for a psql that has that suffix.
    suffixes: str = ".*"
    since: int = 0  # the first psql that has it


def _relations(request: DescribeRequest) -> None:
    (describe_relations if request.patterns else relations.all_but_indexes)(request)


# The first that fits is taken.
_FORMS = (
    _Form("d", _relations, suffixes="([+S].*)?"),
    _Form("d", relations.relations, suffixes="[tivmsE].*"),
    _Form("da", routines.AGGREGATES),
    _Form("dA", access_methods.METHODS, suffixes="([+{x}].*)?"),
    _Form("dAc", access_methods.CLASSES, 2),
    _Form("dAf", access_methods.FAMILIES, 2),
    _Form("dAo", access_methods.OPERATORS, 2),
    _Form("dAp", access_methods.FUNCTIONS, 2),
    _Form("db", cluster.TABLESPACES),
    _Form("dconfig", cluster.parameters),
    _Form("dc", types.CONVERSIONS),
    _Form("dC", types.CASTS),
    _Form("ddp", roles.DEFAULT_PRIVILEGES),
    _Form("dd", database.COMMENTS),
    _Form("dD", types.DOMAINS),
    _Form("des", foreign.SERVERS),
    _Form("det", foreign.TABLES),
    _Form("deu", foreign.USER_MAPPINGS),
    _Form("dew", foreign.WRAPPERS),
    _Form("df", routines.functions, _NAME_AND_TYPES, "([anptwS+{x}].*)?"),
    _Form("dF", text_search.configurations, suffixes="([+{x}].*)?"),
    _Form("dFd", text_search.DICTIONARIES),
    _Form("dFp", text_search.parsers),
    _Form("dFt", text_search.TEMPLATES),
    _Form("dg", roles.ROLES),
    _Form("dl", database.LARGE_OBJECTS),
    _Form("dL", routines.LANGUAGES),
    _Form("dn", database.schemas),
    _Form("do", routines.operators, _NAME_AND_TYPES),
    _Form("dO", types.COLLATIONS),
    _Form("dp", relations.relation_privileges),
    _Form("dP", relations.partitioned, suffixes="([tin+{x}].*)?"),
    _Form("drds", roles.settings, 2),
    _Form("drg", roles.GRANTS, since=16),
    _Form("dRp", replication.publications),
    _Form("dRs", replication.subscriptions),
    _Form("dT", types.types),
    _Form("du", roles.ROLES),
    _Form("dx", database.extensions),
    _Form("dX", relations.statistics),
    _Form("dy", database.EVENT_TRIGGERS),
    _Form("l", cluster.DATABASES, suffixes=r"(ist)?\+?"),
    _Form("l", cluster.DATABASES, suffixes=r"(ist)?(x\+?|\+x)", since=18),
    _Form("lo_list", database.LARGE_OBJECTS, 2, r"\+?"),
    _Form("lo_list", database.LARGE_OBJECTS, 2, since=18),
    _Form("sf", definitions.function, _WHOLE_LINE, r"\+?"),
    _Form("sv", definitions.view, _WHOLE_LINE, r"\+?"),
    _Form("z", relations.relation_privileges, suffixes=""),
    _Form("z", relations.relation_privileges, suffixes="S", since=16),
    _Form("z", relations.relation_privileges, suffixes="S?x|xS", since=18),
)


def describe(host: Host, command: str, arguments: Arguments) -> None:
    """Runs `command` (`dt+`, with no backslash). Raises DescribeError or UnknownCommandError."""
    found = _find(command, host.behaviour)
    if found.patterns == _WHOLE_LINE:
        patterns = [arguments.whole_line()]
    else:
        patterns = list(islice(iter(arguments.pattern, None), found.patterns))
    found.run(DescribeRequest(host, command.removeprefix(found.name), patterns))


def _find(name: str, psql: Behaviour) -> _Form:
    for command in _FORMS:
        if name.startswith(command.name) and command.since <= psql.version.major:
            suffixes = command.suffixes.format(x="x" if psql.has_expanded_suffix else "")
            if re.fullmatch(suffixes, name.removeprefix(command.name)):
                return command
    raise UnknownCommandError
