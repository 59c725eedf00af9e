"""This module builds calls of built-in functions, with arguments that suit their types."""

from dataclasses import dataclass
from random import Random

from pgregress.reference.generate.types import quoted

# Immutable functions promise to have no side effects and to depend on their arguments alone.
# The query leaves out those that still reveal the cluster's roles, OIDs or timeline.
CATALOG = """
SELECT p.proname,
       p.proname IN (SELECT word FROM pg_catalog.pg_get_keywords() WHERE catcode IN ('C', 'R')),
       pg_catalog.oidvectortypes(p.proargtypes), p.provariadic <> 0,
       pg_catalog.format_type(p.prorettype, NULL), p.proretset
FROM pg_catalog.pg_proc AS p
WHERE p.pronamespace = 'pg_catalog'::regnamespace AND p.provolatile = 'i' AND p.prokind = 'f'
  AND p.prorettype NOT IN ('internal'::regtype, 'aclitem'::regtype, 'aclitem[]'::regtype)
  AND p.proname !~ 'walfile|^regconfigsend$'
  AND p.oid < 16384  -- built in
"""

_RANDOM_CALLS = 5
_MOST_ROWS = 100
_WHOLE = ("2", "1", "0", "-1", "7")
_FRACTIONS = ("0.5", "2", "0", "-1.25", "100", "NaN")
# These sort alike, and change case alike, in every locale.
_WORDS = ("be", "rope be", "", "e", "12")

# fmt: off
_VALUES = {
    "boolean": ("true", "false"),
    "smallint": _WHOLE, "integer": _WHOLE, "bigint": _WHOLE,
    "numeric": _FRACTIONS, "real": _FRACTIONS, "double precision": _FRACTIONS,
    "money": ("2.50", "0", "-1"), "oid": ("2", "0", "4294967295"), "oidvector": ("2 7", "2"),
    "xid": ("7", "12"), "xid8": ("2", "7"), "cid": ("2", "7"),
    "pg_snapshot": ("5:9:7", "2:2:"), "txid_snapshot": ("5:9:7", "2:2:"),
    "record": ("2, 'be'::text", "2, NULL::text", "1, 'rope'::text"),
    "text": _WORDS, "character varying": _WORDS, "character": _WORDS, "name": _WORDS,
    '"char"': ("b", "e"), "bytea": ("be", "rope", ""),
    "bit": ("1010", "0011", "1"), "bit varying": ("1010", "0011", ""),
    "date": ("2024-02-29", "1999-12-31", "infinity"),
    "time without time zone": ("12:34:56.5", "00:00", "24:00"),
    "time with time zone": ("12:34:56+02", "00:00-08"),
    "timestamp without time zone": ("2024-02-29 12:34:56.5", "2024-03-02", "1969-12-31 23:59"),
    "timestamp with time zone": ("2024-02-29 12:34:56+02", "2024-03-02 00:00+00"),
    "interval": ("1 day 02:03:04", "-1 year 2 mons", "36:00:00", "0"),
    "uuid": ("0b5e7a52-3c1d-4f6e-9a08-7d2c4b1e5f30", "00000000-0000-0000-0000-000000000000"),
    "json": ('{"be": [1, null], "e": 2}', '[1, "be"]', "2", "true", "null"),
    "jsonb": ('{"be": [1, null], "e": 2}', '[1, "be"]', "2", "true", "null"),
    "jsonpath": ("$.be[*]", "$[0]", "$.e > 1"),
    "xml": ("<be>e</be>", "<rope><be/></rope>"),
    "inet": ("192.0.2.5/24", "192.0.2.1", "2001:db8::1"), "cidr": ("192.0.2.0/24", "2001:db8::/32"),
    "macaddr": ("02:00:5e:10:00:01", "00:00:00:00:00:00"),
    "macaddr8": ("02:00:5e:ff:fe:10:00:01", "00:00:00:00:00:00:00:00"),
    "point": ("(3,4)", "(0,0)", "(-1,2)"), "line": ("{1,-1,0}", "{0,1,-2}"),
    "lseg": ("[(0,0),(3,4)]", "[(0,2),(2,0)]"), "box": ("(2,2),(0,0)", "(5,4),(1,1)"),
    "path": ("[(0,0),(3,4),(3,0)]", "((0,0),(2,0),(2,2))"),
    "polygon": ("((0,0),(4,0),(0,3))", "((1,1),(2,1),(2,2),(1,2))"),
    "circle": ("<(0,0),2>", "<(3,4),1>"),
    "tsvector": ("be:1A rope:2", "mop", ""), "tsquery": ("be & rope", "!mop"),
    "regconfig": ("simple", "english"), "pg_lsn": ("0/10", "1/0"), "tid": ("(0,1)", "(2,3)"),
    "int4range": ("[1,5)", "[3,)", "empty"), "int8range": ("[1,5)", "empty"),
    "numrange": ("(1.5,2]", "empty"), "daterange": ("[2024-01-01,2024-03-01)", "empty"),
    "tsrange": ("[2024-01-01,2024-03-01)", "empty"),
    "tstzrange": ("[2024-01-01 00:00+00,)", "empty"),
    "int4multirange": ("{[1,3),[5,9)}", "{[2,6)}", "{}"),
}
_POLYMORPHIC = {
    "anyelement": "integer", "anynonarray": "integer", "anycompatible": "integer", '"any"': "text",
    "anyarray": "integer[]", "anycompatiblearray": "integer[]",
    "anyrange": "int4range", "anycompatiblerange": "int4range", "anymultirange": "int4multirange",
    "anycompatiblenonarray": "integer",
}
# These are used only if the result has a fixed size, as a large number may ask for a large result.
_LIMITS = {
    "smallint": ("32767", "-32768"), "integer": ("2147483647", "-2147483648"),
    "bigint": ("9223372036854775807", "-9223372036854775808"),
}
_FIXED_SIZE = {*_LIMITS, "boolean", "real", "double precision", "date"}
# Some arguments take only certain values. _KEYWORDS lists them by function and position.
_KEYWORD_TYPES = ("text", "text[]", "real[]", "jsonb")
_UNITS = ("hour", "year", "epoch", "day", "second")
_PATHS = ("{be,0}", "{e}", "{0}")
_KEYWORDS = {
    ("date_part", 0): _UNITS, ("extract", 0): _UNITS, ("date_trunc", 0): _UNITS,
    ("date_trunc", 2): ("UTC",), ("timezone", 0): ("UTC",), ("date_add", 2): ("UTC",),
    ("date_subtract", 2): ("UTC",), ("generate_series", 3): ("UTC",),
    ("encode", 1): ("hex", "base64", "escape"), ("decode", 1): ("hex", "escape"),
    ("normalize", 1): ("NFC", "NFKD"), ("is_normalized", 1): ("NFC", "NFKD"),
    ("regexp_like", 2): ("i", "c"), ("regexp_match", 2): ("i", "c"),
    ("regexp_matches", 2): ("g", "i"), ("regexp_replace", 3): ("g", "i"),
    ("regexp_replace", 5): ("g", "i"), ("regexp_split_to_array", 2): ("i",),
    ("regexp_split_to_table", 2): ("i",), ("regexp_count", 3): ("i",),
    ("regexp_instr", 5): ("i",), ("regexp_substr", 4): ("i",), ("pg_size_bytes", 0): ("2 kB", "be"),
    ("jsonb_set", 1): _PATHS, ("jsonb_set_lax", 1): _PATHS, ("jsonb_insert", 1): _PATHS,
    ("jsonb_delete_path", 1): _PATHS, ("jsonb_set_lax", 4): ("use_json_null", "delete_key"),
    ("json_to_tsvector", 2): ('"all"',), ("jsonb_to_tsvector", 2): ('"all"',),
    ("ts_rank", 0): ("{0.1,0.2,0.5,1}",), ("ts_rank_cd", 0): ("{0.1,0.2,0.5,1}",),
    **{(f"{kind}range", 2): ("[]", "(]") for kind in ("int4", "int8", "num", "date", "ts", "tstz")},
}
# fmt: on
# Without a length, these names would mean a length of one.
_CASTS = {"character": "bpchar", "bit": '"bit"'}
# These keywords can be called without quotes, which is the spelling that other engines know.
_CALLABLE_KEYWORDS = ("substring", "overlay")


@dataclass(frozen=True, slots=True, order=True)
class Overload:
    name: str
    arguments: tuple[str, ...]
    result: str
    keyword: bool = False
    variadic: bool = False
    returns_set: bool = False

    @classmethod
    def from_catalog(cls, row: list[str]) -> "Overload":
        name, keyword, arguments, variadic, result, returns_set = row
        types = tuple(arguments.split(", ")) if arguments else ()
        return cls(name, types, result, keyword == "t", variadic == "t", returns_set == "t")

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.arguments)})"

    @property
    def concrete(self) -> list[str]:
        """Return the argument types, with polymorphic and variadic ones made concrete."""
        types = [_POLYMORPHIC.get(each, each) for each in self.arguments]
        if self.variadic:
            types[-1:] = [types[-1].removesuffix("[]")] * 2
        return types

    @property
    def family(self) -> str:
        """Return the type under which the function is counted, as one word."""
        kind = next(iter(self.arguments), self.result).strip('"')
        if kind.endswith(("[]", "array")):
            return "array"
        short = kind.replace(" without time zone", "").replace(" with time zone", "tz")
        return "range" if "range" in kind else short.replace(" ", "_")

    @property
    def buildable(self) -> bool:
        return all(each.removesuffix("[]") in _VALUES for each in self.concrete)

    def calls(self) -> list[str]:
        """Return queries that call the function, the most ordinary first. They never vary."""
        random = Random(self.signature)
        types = self.concrete
        pools = [self._values(position, kind) for position, kind in enumerate(types)]
        rows: list[list[str | None]] = [[pool[0] for pool in pools]]
        rows += [[pool[turn % len(pool)] for pool in pools] for turn in (1, 2)]
        rows += [[random.choice(pool) for pool in pools] for _ in range(_RANDOM_CALLS)]
        rows += [[pool[-turn % len(pool)] for pool in pools] for turn in (1, 2)]
        if types:
            rows.append([*rows[0][:-1], None])
        return list(dict.fromkeys(self._query(types, row) for row in rows))

    def _values(self, position: int, kind: str) -> tuple[str, ...]:
        if kind in _KEYWORD_TYPES and (self.name, position) in _KEYWORDS:
            return _KEYWORDS[self.name, position]
        bounded = self.result in _FIXED_SIZE and not self.returns_set
        return _values_of(kind) + (_LIMITS.get(kind, ()) if bounded else ())

    def _query(self, types: list[str], values: list[str | None]) -> str:
        needs_quotes = self.keyword and self.name not in _CALLABLE_KEYWORDS
        name = f'"{self.name}"' if needs_quotes else self.name
        call = f"{name}({', '.join(map(_literal, types, values))})"
        if "cmp" in self.name and self.result == "integer":
            call = f"sign({call})"  # A comparison function promises only the sign.
        return f"SELECT {call} LIMIT {_MOST_ROWS}" if self.returns_set else f"SELECT {call}"


def type_probe(kind: str) -> str:
    """Return a query that fails if the server cannot read a value of this type at all."""
    return f"SELECT {_literal(kind, _values_of(kind)[0])} IS NULL"


def _values_of(kind: str) -> tuple[str, ...]:
    if not kind.endswith("[]"):
        return _VALUES[kind]
    first, second = (each.replace('"', "") for each in _VALUES[kind.removesuffix("[]")][:2])
    return (f'{{"{first}","{second}"}}', f'{{"{second}"}}', "{}", f'{{NULL,"{first}"}}')


def _literal(kind: str, value: str | None) -> str:
    if kind == "record" and value:
        return f"ROW({value})"
    return f"{quoted(value)}::{_CASTS.get(kind, kind)}"
