"""This module defines the generator's types, which are SQL types with promises about their values.

The promises ensure that two correct servers agree on every generated statement. A product of two
SMALLs cannot overflow, WORDs sort alike in every collation, and equal PRICEs print alike, so it
does not matter which of them a GROUP BY or a max() keeps.
"""

from msgspec import Struct
from msgspec.structs import replace


class Type(Struct, frozen=True, eq=False):
    sql: str
    oid: int = 0
    values: tuple[str, ...] = ()  # Tables and literals use these. The simplest comes first.
    edges: tuple[str, ...] = ()  # No table holds these, because a server may reject them.
    exact: bool = True  # Equal values have equal text.
    ordered: bool = True  # `<` does not depend on the collation.
    within: "Type | None" = None  # This type narrows that wider type.

    @property
    def sortable(self) -> bool:
        """Return whether sorting by this type leaves only one way to print the result."""
        return self.exact and self.ordered

    @property
    def bare(self) -> bool:
        """Return whether constants of this type need neither quotes nor a cast."""
        return self.sql in ("integer", "boolean")

    def fits(self, wanted: "Type") -> bool:
        return self is wanted or (self.within is not None and self.within.fits(wanted))

    def narrowed(self, *values: str, **promises: bool) -> "Type":
        return replace(self, values=values, edges=(), within=self, **promises)

    def literal(self, value: str | None) -> str:
        if value is not None and self.bare:
            return f"({value})" if value.startswith("-") else value
        return f"{quoted(value)}::{self.sql}"


def quoted(value: str | None) -> str:
    return "NULL" if value is None else "'" + value.replace("'", "''") + "'"


# fmt: off
BOOL = Type("boolean", 16, ("true", "false"))

SHORT = Type("smallint", 21, ("0", "1", "-1", "200", "32767", "-32768"))
INT = Type("integer", 23, ("0", "1", "-1", "7", "46341", "2147483647", "-2147483648"))
SMALL = INT.narrowed("0", "1", "2", "-1", "3", "-7", "10", "1000")  # They are within 1000 of 0.
TINY = SMALL.narrowed("0", "1", "2", "3", "5")  # They run from 0 to 5.
BIG = Type("bigint", 20, ("0", "1", "-1", "2147483648", "9007199254740993",
                          "9223372036854775807", "-9223372036854775808"))

NUMERIC = Type("numeric", 1700, ("0", "1", "1.0", "-2.5", "0.5", "0.001", "12345678901234567890.5"),
               edges=("NaN",), exact=False)
CENTS = NUMERIC.narrowed("0.00", "1.00", "-0.01", "2.50", exact=True)  # They have two decimals.
PRICE = replace(CENTS.narrowed("0.00", "1.00", "-0.01", "2.50", "19.99", "9999999999.99"),
                sql="numeric(12,2)")

# Floats are not exact because -0 equals 0. They are never summed, as a sum depends on row order.
ANY_FLOAT = Type("double precision", 701, ("0", "1", "-1", "1e308", "5e-324", "2147483647.5"),
                 edges=("NaN", "Infinity"), exact=False)
FLOAT = replace(ANY_FLOAT.narrowed("0", "1", "-1.5", "0.1", "2.5", "1e15"),
                edges=("-0", "NaN", "Infinity", "-Infinity"))

# The texts have no backslashes, whose meaning depends on standard_conforming_strings.
TEXT = Type("text", 25, ("", "be", "Be", "é", "naïve café", "日本語", "😀", "it's"), ordered=False)
ASCII = TEXT.narrowed("", "be", "BE", " be ", "Mop rope", "a,b,,c", "50%_")  # Case needs no locale.
WORD = ASCII.narrowed("", "be", "bee", "mop", "rope", "probe", "e", ordered=True)
PATTERN = ASCII.narrowed("%", "be", "b%", "%e", "_e%", "%o_e", "", "M%")
NUMBER_TEXT = ASCII.narrowed("1", " 12 ", "-0", "1.5", "1e3", "", "be", "2147483648", "NaN", "t")
DATE_TEXT = ASCII.narrowed("2024-02-29", "2023-02-29", "2024-13-01", "20240101", "infinity", "be")
JSON_TEXT = ASCII.narrowed("1", '{"be": 1, "be": 2}', "[1,]", "{be: 1}", "", " null ", "1e2")

DATE = Type("date", 1082, ("2000-01-01", "2024-02-29", "1999-12-31", "2021-01-03", "1900-03-01"),
            edges=("2100-02-28",))
TIMESTAMP = Type("timestamp", 1114, ("2000-01-01 00:00:00", "2024-01-31 23:59:59.999999",
                                     "1969-12-31 12:30:00", "2024-02-29 06:00:00.5"))
INTERVAL = Type("interval", 1186, ("00:00:00", "1 day", "24:00:00", "1 mon", "-01:30:00",
                                   "1 year 2 mons 3 days 04:05:06"), exact=False)

INTS = Type("integer[]", 1007, ("{}", "{1}", "{1,2,3}", "{3,1,1}", "{NULL}", "{2,NULL,0}"))

JSONB = Type("jsonb", 3802, ("null", "1", "1.0", '"be"', "true", "[]", '[1, "be", null]', "{}",
                             '{"be": 1, "mop": {"e": [1, 2]}}'), exact=False, ordered=False)
OBJECT = JSONB.narrowed("{}", '{"be": 1}', '{"e": null, "be": "mop"}', '{"mop": {"e": [1, 2]}}')
ARRAY = JSONB.narrowed("[]", "[1]", '["be", "e", "be"]', '[[1], {"be": null}, 2.50]')

# FROM items and queries have types too, so that the shrinker can replace one with another.
SOURCE = Type("source")
QUERY = Type("query")

BY_NAME = {
    "bool": BOOL, "short": SHORT, "int": INT, "small": SMALL, "tiny": TINY, "big": BIG,
    "numeric": NUMERIC, "cents": CENTS, "price": PRICE, "anyfloat": ANY_FLOAT, "float": FLOAT,
    "text": TEXT, "ascii": ASCII, "word": WORD, "pattern": PATTERN, "numbertext": NUMBER_TEXT,
    "datetext": DATE_TEXT, "jsontext": JSON_TEXT, "date": DATE, "timestamp": TIMESTAMP,
    "interval": INTERVAL, "ints": INTS, "jsonb": JSONB, "object": OBJECT, "array": ARRAY,
}

# A query may return these types. Those that are common in real SQL are listed twice.
ANY = (BOOL, BOOL, SHORT, INT, INT, SMALL, SMALL, TINY, BIG, NUMERIC, CENTS, PRICE, FLOAT,
       TEXT, TEXT, ASCII, WORD, DATE, TIMESTAMP, INTERVAL, INTS, JSONB, OBJECT, ARRAY)
# fmt: on
OIDS = {each.sql: each.oid for each in BY_NAME.values()}
EXACT = tuple(each for each in ANY if each.exact)
ORDERED = tuple(each for each in ANY if each.ordered)
SORTABLE = tuple(each for each in ANY if each.sortable)
