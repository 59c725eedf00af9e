"""This module lists the operators and functions that expressions are made of.

Each line has a result type and a form. `{small}` takes any expression of that type. `{any}`,
`{ordered}` and `{sortable}` stand for one type of that class throughout their line, and
`{0}` repeats the first argument.
"""

import re
from functools import cache

from msgspec import Struct

from pgregress.reference.generate import types as t
from pgregress.reference.generate.types import Type

# These never raise an error. A server may evaluate them in any order, or not at all.
TOTAL = """
bool      ({any} = {any})
bool      ({any} <> {any})
bool      ({ordered} < {ordered})
bool      ({ordered} <= {ordered})
bool      ({ordered} > {ordered})
bool      ({ordered} >= {ordered})
bool      ({int} < {big})
bool      ({int} = {numeric})
bool      ({date} <= {timestamp})
bool      ({text} < {text} COLLATE "C")
bool      ({ordered} BETWEEN {ordered} AND {ordered})
bool      ({ordered} NOT BETWEEN SYMMETRIC {ordered} AND {ordered})
bool      ({any} IS NULL)
bool      ({any} IS NOT NULL)
bool      ({any} IS DISTINCT FROM {any})
bool      ({any} IS NOT DISTINCT FROM {any})
bool      ({any} IN ({any}, {any}))
bool      ({any} NOT IN ({any}, {any}))
bool      (({small}, {word}) < ({small}, {word}))
bool      (({tiny}, {bool}) = ({tiny}, {bool}))
bool      ({bool} AND {bool})
bool      ({bool} OR {bool})
bool      (NOT {bool})
bool      ({bool} IS TRUE)
bool      ({bool} IS NOT FALSE)
bool      ({bool} IS UNKNOWN)
any       CASE WHEN {bool} THEN {any} ELSE {any} END
any       CASE WHEN {bool} THEN {any} END
any       CASE {tiny} WHEN {tiny} THEN {any} WHEN {tiny} THEN {any} END
any       coalesce({any}, {any})
any       nullif({any}, {any})
sortable  greatest({sortable}, {sortable})
sortable  least({sortable}, {sortable})

int       ({small} + {small})
int       ({small} - {small})
int       ({small} * {small})
int       ({int} / ({tiny} + 1))
int       ({int} & {int})
int       ({int} | {int})
int       ({int} >> {tiny})
small     ({int} % nullif({small}, 0))
small     (- {small})
small     abs({small})
big       (CAST({int} AS bigint) * {int})
big       (CAST({int} AS bigint) + {int})
big       ({big} / ({tiny} + 1))
big       ({big} % nullif({big}, 0))
numeric   ({numeric} + {numeric})
numeric   ({numeric} - {big})
numeric   ({numeric} * {numeric})
numeric   ({numeric} / nullif({numeric}, 0))
numeric   mod({numeric}, nullif({numeric}, 0))
numeric   round({numeric})
numeric   trunc({numeric}, {tiny})
numeric   ceil({numeric})
numeric   floor({numeric})
numeric   sign({numeric})
cents     round({numeric}, 2)
cents     ({cents} + {cents})
cents     ({cents} * {int})
price     abs({price})
float     ({float} + {float})
float     ({float} * {small})
float     (- {float})
float     floor({float})
float     abs({float})

tiny      CAST({bool} AS integer)
bool      CAST({int} AS boolean)
short     CAST({small} AS smallint)
int       CAST({short} AS integer)
big       CAST({price} AS bigint)
price     CAST({int} AS numeric(12,2))
numeric   CAST({big} AS numeric)
float     CAST({big} AS double precision)
text      CAST({any} AS text)
text      CAST(CAST({text} AS varchar(2)) AS text)
date      CAST({timestamp} AS date)
timestamp CAST({date} AS timestamp)

word      ({word} || {word})
text      ({text} || {text})
text      concat({text}, {int})
text      concat_ws({word}, {text}, {text})
word      lower({word})
ascii     lower({ascii})
ascii     upper({ascii})
ascii     initcap({word})
ascii     md5({text})
word      repeat({word}, {tiny})
word      reverse({word})
text      left({text}, {small})
text      right({text}, {small})
text      substr({text}, {small}, {tiny})
text      substring({text} FROM {small})
text      overlay({text} PLACING {word} FROM {tiny} + 1)
text      replace({text}, {word}, {text})
text      translate({text}, {word}, {text})
text      lpad({text}, {tiny}, {text})
text      rpad({text}, {tiny})
text      trim({text})
text      ltrim({text}, {word})
text      split_part({text}, ',', {tiny} + 1)
text      quote_nullable({word})
ascii     regexp_replace({ascii}, '[be]+', {word}, 'g')
int       length({text})
int       octet_length({text})
int       position({word} IN {text})
int       ascii({text})
bool      ({text} LIKE {pattern})
bool      ({ascii} NOT ILIKE {pattern})
bool      ({ascii} ~ '^(be|.o)+p?')
bool      starts_with({text}, {word})

date      ({date} + {small})
int       ({date} - {date})
date      make_date(2024, {tiny} + 1, 29)
timestamp ({timestamp} + {interval})
timestamp ({date} - {interval})
timestamp date_trunc('month', {timestamp})
timestamp date_trunc('week', {timestamp})
interval  ({timestamp} - {timestamp})
interval  ({interval} + {interval})
interval  ({interval} * {tiny})
interval  age({timestamp}, {timestamp})
interval  justify_hours({interval})
numeric   extract(year FROM {date})
numeric   extract(week FROM {date})
numeric   extract(dow FROM {timestamp})
numeric   extract(epoch FROM {interval})
ascii     to_char({timestamp}, 'YYYY-MM-DD HH24:MI')

ints      ARRAY[{int}, {int}]
ints      ({ints} || {ints})
ints      array_append({ints}, {int})
ints      array_remove({ints}, {small})
ints      ({ints})[{tiny}:{tiny}]
int       ({ints})[{small}]
int       cardinality({ints})
int       array_length({ints}, 1)
int       array_position({ints}, {small})
text      array_to_string({ints}, {word})
bool      ({small} = ANY (CAST({ints} AS integer[])))
bool      ({small} <> ALL (CAST({ints} AS integer[])))
bool      ({ints} @> {ints})
bool      ({ints} && {ints})

jsonb     ({jsonb} -> {word})
jsonb     ({jsonb} -> {small})
jsonb     ({jsonb} #> ARRAY['mop', {word}])
jsonb     ({jsonb} || {jsonb})
jsonb     to_jsonb({any})
jsonb     jsonb_strip_nulls({jsonb})
object    ({object} || {object})
object    ({object} - {word})
object    jsonb_build_object('be', {any})
object    jsonb_set({object}, ARRAY['be'], {jsonb})
array     ({array} - {small})
array     jsonb_build_array({any}, {jsonb})
text      ({jsonb} ->> {word})
ascii     jsonb_typeof({jsonb})
int       jsonb_array_length({array})
bool      ({jsonb} @> {jsonb})
bool      ({jsonb} ? {word})
"""

# These do not depend on row order: none sums floats or picks among equals that print differently.
AGGREGATES = """
big       count(*)
big       count({any})
big       count(DISTINCT {any})
big       count(*) FILTER (WHERE {bool})
big       sum({int})
big       sum(DISTINCT {small})
big       sum({small}) FILTER (WHERE {bool})
numeric   sum({big})
numeric   sum({numeric})
cents     sum({cents})
numeric   avg({int})
numeric   avg({price})
numeric   var_pop({small})
interval  sum({interval})
int       min({int})
small     max({small})
tiny      max({tiny})
short     min({short})
price     max({price})
word      min({word})
date      max({date})
timestamp min({timestamp})
int       bit_or({int})
bool      bool_and({bool})
bool      bool_or({bool})
ascii     string_agg({word}, ',' ORDER BY {0})
ints      array_agg({int} ORDER BY {0} DESC)
array     jsonb_agg({sortable} ORDER BY {0})
small     percentile_disc(0.5) WITHIN GROUP (ORDER BY {small})
"""

# These window functions give all peer rows one value, so the window's order may have ties.
OVER_PEERS = """
big       rank()
big       dense_rank()
float     percent_rank()
float     cume_dist()
big       count(*)
big       count({any})
big       sum({int})
cents     sum({cents})
numeric   avg({small})
word      max({word})
int       min({int})
bool      bool_and({bool})
"""

# These window functions tell rows apart, so the window's order must be total.
OVER_ROWS = """
big       row_number()
int       ntile(3)
any       lag({any})
any       lead({any}, 2)
any       first_value({any})
any       last_value({any})
any       nth_value({any}, 2)
big       sum({int})
ints      array_agg({small})
"""

# These can raise an error, so a statement has at most one, evaluated exactly once.
FALLIBLE = """
int       ({int} + {int})
int       ({int} - {int})
int       ({int} * {int})
int       ({int} / {int})
int       ({int} / {tiny})
int       ({int} % {tiny})
int       ({small} / 0)
big       ({big} % {tiny})
int       (- {int})
int       abs({int})
short     ({short} + {short})
short     ({short} * {short})
big       ({big} + {big})
big       ({big} * {int})
big       ({big} / {big})
numeric   ({numeric} / {tiny})
numeric   ({numeric} % {numeric})
numeric   sqrt({numeric})
numeric   ln({numeric})
numeric   power({numeric}, {tiny} - 2)
anyfloat  ({anyfloat} * {anyfloat})
anyfloat  ({anyfloat} / {anyfloat})
anyfloat  sqrt({anyfloat})
short     CAST({int} AS smallint)
int       CAST({big} AS integer)
int       CAST({numeric} AS integer)
int       CAST({anyfloat} AS integer)
anyfloat  CAST({anyfloat} AS real)
numeric   CAST({numeric} AS numeric(2,1))
int       CAST({numbertext} AS integer)
numeric   CAST({numbertext} AS numeric)
bool      CAST({numbertext} AS boolean)
date      CAST({datetext} AS date)
jsonb     CAST({jsontext} AS jsonb)
int       CAST({jsonb} AS integer)
text      substr({text}, {small}, {small})
text      split_part({text}, ',', {small})
date      make_date(2023, {small}, 29)
date      ({date} + {int})
int       jsonb_array_length({jsonb})
jsonb     ({jsonb} - {word})
ints      ARRAY[{ints}, {ints}]
"""

_CLASSES = {"any": t.ANY, "ordered": t.ORDERED, "sortable": t.SORTABLE}
_ARGUMENT = re.compile(r"\{([a-z]+)\}")


class Operation(Struct, frozen=True):
    result: Type
    form: str
    arguments: tuple[Type, ...]
    feature: str


@cache
def families(table: str, wanted: Type | None = None) -> list[list[Operation]]:
    """Return the operations of each line of `table`, keeping those whose result fits `wanted`."""
    if wanted is None:
        return [_family(*line.split(None, 1)) for line in table.splitlines() if line]
    fitting = ([each for each in family if each.result.fits(wanted)] for family in families(table))
    return [family for family in fitting if family]


def _family(result: str, template: str) -> list[Operation]:
    names = _ARGUMENT.findall(template)
    positions = iter(range(len(names)))
    form = _ARGUMENT.sub(lambda _: f"{{{next(positions)}}}", template)
    feature = form.format(*(t.BY_NAME[name].sql if name in t.BY_NAME else "x" for name in names))
    choices = next((_CLASSES[name] for name in names if name in _CLASSES), t.ANY[:1])
    return [
        Operation(
            t.BY_NAME.get(result, choice),
            form,
            tuple(t.BY_NAME.get(name, choice) for name in names),
            feature,
        )
        for choice in choices
    ]
