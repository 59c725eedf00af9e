"""Sends catalog queries so that they mean the same whatever the script has created or set.

Queries are written plainly: keywords in capitals, and no `pg_catalog.` anywhere. `Catalog` adds
the schema to every catalog, function and cast, and stands in for columns that the server lacks.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from pgregress.psql.describe.host import Host
from pgregress.psql.table import Table
from pgregress.script.source import masked

TRUE = b"t"

# Catalog columns: the first server that has each, and what takes its place before.
# A `{}` is the alias of the column's table.
_STAND_INS = {
    "attidentity": (10, "''"),
    "polpermissive": (10, "true"),
    "relispartition": (10, "false"),
    "relpartbound": (10, "NULL"),
    "conparentid": (11, "0"),
    "indnkeyatts": (11, "{}.indnatts"),
    "prokind": (11, "CASE WHEN {0}.proisagg THEN 'a' WHEN {0}.proiswindow THEN 'w' ELSE 'f' END"),
    "attgenerated": (12, "''"),
    "collisdeterministic": (12, "true"),
    "stxstattarget": (13, "-1"),
    "inhdetachpending": (14, "false"),
    "colliculocale": (15, "{}.collcollate"),
    "daticulocale": (15, "NULL"),
    "datlocprovider": (15, "'c'"),
    "indnullsnotdistinct": (15, "false"),
    "prattrs": (15, "NULL"),
    "prqual": (15, "NULL"),
    "collicurules": (16, "NULL"),
    "daticurules": (16, "NULL"),
    "inherit_option": (16, "member.rolinherit"),
    "set_option": (16, "true"),
    "colllocale": (17, "{}.colliculocale"),
    "datlocale": (17, "{}.daticulocale"),
    "conperiod": (18, "false"),
}

_CONSTANT = re.compile(r"('[^']*'|\b\d{3,}\b)")
_TOKEN = re.compile(
    r"""(?P<alias>\b\w+) \. (?P<column>\w+)
    | (?P<name> \bpg_\w+ | \b[a-z]\w*(?=\() | (?<=::)\w+ )
    | (?P<operator> !?~ | \|\| )""",
    re.VERBOSE,
)


class Catalog:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.server = host.server_version // 10_000  # the major version

    def table(self, sql: str, *, brief: bool = False) -> Table:
        text = _qualified(sql, self.server).encode("ascii", "surrogateescape")
        return self._host.query(text, brief=brief)

    def rows(self, sql: str, *, brief: bool = False) -> list[Sequence[bytes]]:
        """The result with NULL as empty text."""
        return [[cell or b"" for cell in row] for row in self.table(sql, brief=brief).rows]

    def literal(self, text: bytes) -> str:
        """`text` as a constant that does not depend on standard_conforming_strings."""
        encoding = self._host.client_encoding
        if encoding == "UTF8":
            # The server's error names the bytes that psql puts in place of invalid ones.
            marked = re.sub("[\udc80-\udcff]", "\udcc0 ", text.decode("utf-8", "surrogateescape"))
            text = marked.encode("utf-8", "surrogateescape")
        signs = zip(text, masked(text, encoding), strict=True)
        doubled = b"".join(bytes([byte] * (2 if sign in b"'\\" else 1)) for byte, sign in signs)
        prefix = "E" if b"\\" in text else ""
        return f"{prefix}'{doubled.decode('ascii', 'surrogateescape')}'"


@lru_cache(maxsize=4096)
def _qualified_piece(piece: str, server: int) -> str:
    def rewrite(token: re.Match[str]) -> str:
        if token["name"]:
            return f"pg_catalog.{token[0]}"
        if token["operator"]:
            return f"OPERATOR(pg_catalog.{token[0]})"
        first_server, stand_in = _STAND_INS.get(token["column"], (0, ""))
        if server < first_server:
            return _qualified(stand_in.format(token["alias"]), server)
        return token[0]

    return _TOKEN.sub(rewrite, piece)


def _qualified(sql: str, server: int) -> str:
    """Piece by piece: a query's constants change with each call, and the text between them not."""
    pieces = _CONSTANT.split(sql)
    pieces[::2] = [_qualified_piece(piece, server) for piece in pieces[::2]]
    return "".join(pieces)
