"""From a command's name to what it prints."""

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from pgregress.psql.describe import definitions
from pgregress.psql.describe.host import Arguments, Host, UnknownCommandError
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
from pgregress.psql.describe.relation.show import describe_relations
from pgregress.psql.describe.request import Request
from pgregress.psql.versions import Behaviour

_WHOLE_LINE = -1
_NAME_AND_TYPES = 101  # a function has at most a hundred arguments


class _Command(NamedTuple):
    name: str  # with its suffixes left out
    run: Callable[[Request], None]
    patterns: int = 1  # how many arguments it reads
    # A regular expression for the suffixes. Most commands ignore those that they do not know.
    # `{x}` is the letter x for a psql that has that suffix.
    suffixes: str = ".*"
    since: int = 0  # the first psql that has it


def _relations(request: Request) -> None:
    (describe_relations if request.patterns else relations.all_but_indexes)(request)


# The first that fits is taken.
_COMMANDS = (
    _Command("d", _relations, suffixes="([+S].*)?"),
    _Command("d", relations.relations, suffixes="[tivmsE].*"),
    _Command("da", routines.AGGREGATES),
    _Command("dA", access_methods.METHODS, suffixes="([+{x}].*)?"),
    _Command("dAc", access_methods.CLASSES, 2),
    _Command("dAf", access_methods.FAMILIES, 2),
    _Command("dAo", access_methods.OPERATORS, 2),
    _Command("dAp", access_methods.FUNCTIONS, 2),
    _Command("db", cluster.TABLESPACES),
    _Command("dconfig", cluster.parameters),
    _Command("dc", types.CONVERSIONS),
    _Command("dC", types.CASTS),
    _Command("ddp", roles.DEFAULT_PRIVILEGES),
    _Command("dd", database.COMMENTS),
    _Command("dD", types.DOMAINS),
    _Command("des", foreign.SERVERS),
    _Command("det", foreign.TABLES),
    _Command("deu", foreign.USER_MAPPINGS),
    _Command("dew", foreign.WRAPPERS),
    _Command("df", routines.functions, _NAME_AND_TYPES, "([anptwS+{x}].*)?"),
    _Command("dF", text_search.configurations, suffixes="([+{x}].*)?"),
    _Command("dFd", text_search.DICTIONARIES),
    _Command("dFp", text_search.parsers),
    _Command("dFt", text_search.TEMPLATES),
    _Command("dg", roles.ROLES),
    _Command("dl", database.LARGE_OBJECTS),
    _Command("dL", routines.LANGUAGES),
    _Command("dn", database.schemas),
    _Command("do", routines.operators, _NAME_AND_TYPES),
    _Command("dO", types.COLLATIONS),
    _Command("dp", relations.relation_privileges),
    _Command("dP", relations.partitioned, suffixes="([tin+{x}].*)?"),
    _Command("drds", roles.settings, 2),
    _Command("drg", roles.GRANTS, since=16),
    _Command("dRp", replication.publications),
    _Command("dRs", replication.subscriptions),
    _Command("dT", types.types),
    _Command("du", roles.ROLES),
    _Command("dx", database.extensions),
    _Command("dX", relations.statistics),
    _Command("dy", database.EVENT_TRIGGERS),
    _Command("l", cluster.DATABASES, suffixes=r"(ist)?\+?"),
    _Command("l", cluster.DATABASES, suffixes=r"(ist)?(x\+?|\+x)", since=18),
    _Command("lo_list", database.LARGE_OBJECTS, 2, r"\+?"),
    _Command("lo_list", database.LARGE_OBJECTS, 2, since=18),
    _Command("sf", definitions.function, _WHOLE_LINE, r"\+?"),
    _Command("sv", definitions.view, _WHOLE_LINE, r"\+?"),
    _Command("z", relations.relation_privileges, suffixes=""),
    _Command("z", relations.relation_privileges, suffixes="S", since=16),
    _Command("z", relations.relation_privileges, suffixes="S?x|xS", since=18),
)


def describe(host: Host, command: str, arguments: Arguments) -> None:
    """Runs `command` (`dt+`, with no backslash). Raises DescribeError or UnknownCommandError."""
    found = _find(command, host.behaviour)
    if found.patterns == _WHOLE_LINE:
        patterns = [arguments.whole_line()]
    else:
        patterns = list(islice(iter(arguments.pattern, None), found.patterns))
    found.run(Request(host, command.removeprefix(found.name), patterns))


def _find(name: str, psql: Behaviour) -> _Command:
    for command in _COMMANDS:
        if name.startswith(command.name) and command.since <= psql.version.major:
            suffixes = command.suffixes.format(x="x" if psql.has_expanded_suffix else "")
            if re.fullmatch(suffixes, name.removeprefix(command.name)):
                return command
    raise UnknownCommandError
