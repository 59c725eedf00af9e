"""This module builds calls of built-in functions, with arguments that suit their types."""

from random import Random

from msgspec import Struct

from pgregress.reference.generate.types import quoted

# Immutable functions promise to have no side effects and to depend on their arguments alone. Of
# the stable ones, these depend only on settings that both sessions share.
_STABLE = (
    "to_(char|date|timestamp|number|jsonb?)|concat(_ws)?|format|quote_(literal|nullable)|pg_typeof"
    "|array_to_(string|json)|row_to_json|jsonb?_build_(array|object)|jsonb_path_.*_tz|extract"
    "|date_(trunc|part|add|subtract)|make_timestamptz|generate_series|convert_(from|to)"
)
# The query leaves out the functions that reveal the cluster's roles, OIDs or timeline, and those
# that exist only to serve an operator, a type, an index or an aggregate.
CATALOG = f"""
SELECT p.proname,
       p.proname IN (SELECT word FROM pg_catalog.pg_get_keywords() WHERE catcode IN ('C', 'R')),
       pg_catalog.oidvectortypes(p.proargtypes), p.provariadic <> 0,
       pg_catalog.format_type(p.prorettype, NULL), p.proretset,
       p.prokind = 'a', CASE a.aggkind WHEN 'o' THEN a.aggnumdirectargs END
FROM pg_catalog.pg_proc AS p LEFT JOIN pg_catalog.pg_aggregate AS a ON a.aggfnoid = p.oid
WHERE p.pronamespace = 'pg_catalog'::regnamespace AND p.oid < 16384
  AND (a.aggkind IN ('n', 'o') OR p.prokind = 'f'
       AND (p.provolatile = 'i' OR p.provolatile = 's' AND p.proname ~ '^({_STABLE})$'))
  AND p.prorettype NOT IN ('internal'::regtype, 'aclitem'::regtype, 'aclitem[]'::regtype)
  AND p.proname !~ 'walfile|^any_value$|^numeric_|^int[48](inc|dec)|^satisfies_'
  AND p.proname !~ '(larger|smaller|cmp|_subdiff|_canonical|_transfn|_validator)$'
  AND p.proname !~ '^(d(exp|log10?|round|trunc)|textlen|nameconcatoid|(not)?like|xmlvalidate)$'
  AND p.proname <> 'pg_indexam_progress_phasename'
  AND p.oid NOT IN (SELECT amproc FROM pg_catalog.pg_amproc)
  AND (p.proname IN ('array_cat', 'starts_with') OR pg_catalog.obj_description(p.oid, 'pg_proc')
       !~ '^(implementation of .* operator|deprecated|I/O|aggregate .*function)' IS NOT FALSE)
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
_KEYWORD_TYPES = ("text", "text[]", "real[]", "jsonb", "name")
_UNITS = ("hour", "year", "epoch", "day", "second")
_PATHS = ("{be,0}", "{e}", "{0}")
_DATES = ("2024-02-29 13:05", "29 Feb 2024", "2024-060")
_DATE_FORMATS = ("YYYY-MM-DD HH24:MI", "DD Mon YYYY", "YYYY-DDD", "FMDay, FMDDth FMMonth IW")
_NUMBER_FORMATS = ("9,999.99", "S99", "000", "FM990.0")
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
    ("format", 0): ("%s and %L", "%2$s, %1$I", "%5s|%-5s|", "100%%"),
    ("to_date", 0): _DATES, ("to_date", 1): _DATE_FORMATS, ("to_timestamp", 0): _DATES,
    ("to_timestamp", 1): _DATE_FORMATS, ("to_number", 0): ("1,234.50", "-12", "007"),
    ("to_number", 1): _NUMBER_FORMATS, ("make_timestamptz", 6): ("UTC",),
    ("convert_from", 1): ("UTF8", "LATIN1"), ("convert_to", 1): ("UTF8", "LATIN1"),
    **{(f"{kind}range", 2): ("[]", "(]") for kind in ("int4", "int8", "num", "date", "ts", "tstz")},
}
# fmt: on
# Without a length, these names would mean a length of one.
_CASTS = {"character": "bpchar", "bit": '"bit"'}
# These keywords can be called without quotes, which is the spelling that other engines know.
_CALLABLE_KEYWORDS = ("substring", "overlay")


class Overload(Struct, frozen=True, order=True):
    name: str
    arguments: tuple[str, ...]
    result: str
    keyword: bool = False
    variadic: bool = False
    returns_set: bool = False
    aggregate: bool = False
    direct: int = -1  # An ordered-set aggregate has this many arguments before WITHIN GROUP.

    @classmethod
    def from_catalog(cls, row: list[str]) -> "Overload":
        name, keyword, arguments, variadic, result, returns_set, aggregate, direct = row
        types = tuple(arguments.split(", ")) if arguments else ()
        flags = keyword == "t", variadic == "t", returns_set == "t", aggregate == "t"
        return cls(name, types, result, *flags, int(direct or -1))

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.arguments)})"

    @property
    def concrete(self) -> list[str]:
        """Return the argument types, with polymorphic and variadic ones made concrete."""
        types = [_POLYMORPHIC.get(each, each) for each in self.arguments]
        if self.variadic:
            element = types.pop().removesuffix("[]")
            types += [element, "integer" if self.arguments[-1] == '"any"' else element]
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
        if self.aggregate:
            groups = [rows[:3], rows[3:8], rows[-4:], rows[-1:]]
            queries = [self._aggregate_query(types, group) for group in groups if group]
            return list(dict.fromkeys([*queries, f"{queries[0]} WHERE n = 0"]))
        return list(dict.fromkeys(self._query(types, row) for row in rows))

    def _values(self, position: int, kind: str) -> tuple[str, ...]:
        if kind in _KEYWORD_TYPES and (self.name, position) in _KEYWORDS:
            return _KEYWORDS[self.name, position]
        if (self.name, position) == ("to_char", 1):
            is_time = self.arguments[0].startswith(("time", "interval"))
            return _DATE_FORMATS if is_time else _NUMBER_FORMATS
        bounded = self.result in _FIXED_SIZE and not self.returns_set
        return _values_of(kind) + (_LIMITS.get(kind, ()) if bounded else ())

    def _query(self, types: list[str], values: list[str | None]) -> str:
        needs_quotes = self.keyword and self.name not in _CALLABLE_KEYWORDS
        name = f'"{self.name}"' if needs_quotes else self.name
        call = f"{name}({', '.join(map(_literal, types, values))})"
        return f"SELECT {call} LIMIT {_MOST_ROWS}" if self.returns_set else f"SELECT {call}"

    def _aggregate_query(self, types: list[str], rows: list[list[str | None]]) -> str:
        """Return a query that aggregates `rows`, in their order where the result shows it."""
        names = [f"c{number}" for number in range(len(types))]
        numbered = ([str(n), *map(_literal, types, row)] for n, row in enumerate(rows, 1))
        values = ", ".join(f"({', '.join(row)})" for row in numbered)
        if self.direct >= 0:
            direct = ", ".join(map(_literal, types[: self.direct], rows[0]))
            call = f"({direct}) WITHIN GROUP (ORDER BY {names[-1]})"
        else:
            order = " ORDER BY n" if "agg" in self.name else ""
            call = f"({', '.join(names) or '*'}{order})"
        return f"SELECT {self.name}{call} FROM (VALUES {values}) AS v ({', '.join(['n', *names])})"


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
