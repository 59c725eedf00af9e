"""Generated tables and print settings, as a psql script and as pgregress prints them."""

# ruff: noqa: SIM905

from dataclasses import dataclass

from msgspec.structs import replace

from pgregress.psql.errors import CommandError
from pgregress.psql.formats import pset, render
from pgregress.psql.formats.crosstab import pivot
from pgregress.psql.formats.table import Chunk, Table

FORMATS = "aligned wrapped unaligned csv html asciidoc latex latex-longtable troff-ms".split()
ENCODINGS = (
    "UTF8 SQL_ASCII LATIN1 WIN1251 KOI8R EUC_JP EUC_JIS_2004 EUC_CN EUC_KR EUC_TW SJIS "
    "SHIFT_JIS_2004 BIG5 GBK UHC GB18030 JOHAB MULE_INTERNAL"
).split()

_WORDS = ["a", "b", "xyz", "0", "word", "a longer run of words", " ", "  "]
_MARKUP = [*"\\\"'|,.;&<>#$%^_{}~", "\\.", "%s"]
_CONTROLS = [*"\n\n\n\t\r\x01\x1b\x7f\x85\x9f"]
_UNICODE = [*"é漢字😀\u0301\u200b\xad\u3099\uff71\u2630\u2ffc\U0001fa75\ufdd0\uffff\U0001fffe"]
_ALPHABETS = [_WORDS, _WORDS + _MARKUP, _WORDS + _CONTROLS, _WORDS + _CONTROLS + _UNICODE]
_NUMBERS = "0 7 -1 123 -123 1234 -1234567 12345.678901 0.00001 NaN -Infinity".split()
_BYTES = (
    b"\x00\x01\t\n\r 09az\x7f\x80\x81\x8e\x8f\x90\x9a\x9c\xa1\xb7\xbf\xc2\xdf\xe3\xed\xef\xf0\xff"
)
_PSET_VALUES = [
    *(b"", b" 3", b"3 ", b"\n", b"a\nb'\\", b"\r", b"\xff", b'"', b";", b"9" * 23),
    *b"on OFF of o t TRUE truer n yes 0 1 2 -1 +4 010 08 0x1F 0x 12x 70000 2147483648".split(),
    *b"auto au ALWAYS a al as c l latex- LATEX tr u w old s D column page".split(),
]
_SEPARATOR = b"<<<next case>>>\n"


@dataclass
class Case:
    """A piece of a script, and what the formats print for it."""

    script: bytes
    ours: bytes


def script_of(cases):
    """All the cases for one psql, which is what makes thousands of them quick."""
    echo = b"\\echo " + _SEPARATOR
    return b"\\set ECHO none\n" + echo + b"".join(case.script + echo for case in cases)


def assert_printed(cases, printed):
    for case, theirs in zip(cases, printed.split(_SEPARATOR)[1:-1], strict=True):
        assert case.ours == theirs, case.script.decode(errors="backslashreplace")


def argument(value):
    """Any bytes as one argument of a backslash command."""
    return b"'%b'" % b"".join(b"\\%03o" % byte for byte in value)


def text(rng, alphabet, most=6):
    return "".join(rng.choices(alphabet, k=rng.randint(0, most))).encode()


def query_for(table):
    """A query whose result is the table."""
    types = [b"numeric" if numeric else b"text" for numeric in table.numeric]
    names = [b'"%b"' % header.replace(b'"', b'""') for header in table.headers]

    def select(row):
        values = (b"NULL" if cell is None else b"$q$%b $q$" % cell for cell in row)
        return b"SELECT " + b", ".join(
            b"left(%b, -1)::%b AS %b" % column for column in zip(values, types, names, strict=True)
        )

    if not table.rows:
        return select([None] * len(names)) + b" WHERE false"
    return b" UNION ALL ".join(map(select, table.rows))


def random_table(rng):
    alphabet, most = rng.choice(_ALPHABETS), rng.choice([1, 3, 6])
    numeric = [rng.random() < 0.3 for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 3, 5]))]

    def cell(is_number):
        if rng.random() < 0.15:
            return None
        return rng.choice(_NUMBERS).encode() if is_number else text(rng, alphabet, most)

    headers = [text(rng, alphabet, min(most, 3)) or b"h" for _ in numeric]
    rows = [list(map(cell, numeric)) for _ in range(rng.choice([0, 1, 1, 2, 3, 4, 11]))]
    return Table(headers, rows, numeric)


def random_options(rng, format_name, settings):
    alphabet = rng.choice(_ALPHABETS)
    choices = {
        "border": "0 0 1 2 2 3 4".split(),
        "columns": [str(rng.randint(1, 30)), str(rng.randint(1, 90)), "-1"],
        "csv_fieldsep": [*";\t.\\a]^-"],
        "expanded": ["on", "on", "auto"],
        "footer": ["off"],
        "linestyle": ["old-ascii", "unicode"],
        "numericlocale": ["on"],
        "tableattr": ["", "0.2", " 0.1 \t0.3\n", 'class="a"'],
        "tuples_only": ["on"],
        "unicode_border_linestyle": ["double"],
        "unicode_column_linestyle": ["double"],
        "unicode_header_linestyle": ["double"],
    }
    if settings.behaviour.has_xheader_width:
        choices["xheader_width"] = ["column", "page", "-2", str(rng.randint(1, 40))]
    options = {name: rng.choice(values).encode() for name, values in choices.items()}
    options |= {name: text(rng, alphabet, 2) for name in ("fieldsep", "recordsep")}
    options |= {"title": text(rng, alphabet), "null": text(rng, alphabet, 3)}
    options |= {name: b"on" for name in ("fieldsep_zero", "recordsep_zero") if rng.random() < 0.3}
    share = rng.choice([0.05, 0.4, 0.6])
    chosen = {name: value for name, value in options.items() if rng.random() < share}
    if format_name == "wrapped":
        chosen["columns"] = options["columns"]
    return {"format": format_name.encode(), **chosen}


def set_options(settings, options):
    """Changes `settings`, and returns the commands that do the same."""
    for name, value in options.items():
        pset.change(settings, name.encode(), value)
    return b"".join(
        b"\\pset %b %b\n" % (name.encode(), argument(value)) for name, value in options.items()
    )


def with_options(settings, options):
    """The settings under those options, and the \\g that prints with them."""
    settings = replace(settings)
    set_options(settings, options)
    listed = b" ".join(name.encode() + b"=" + argument(value) for name, value in options.items())
    return settings, b" \\g (%b )\n" % listed


def table_case(rng, defaults, format_name):
    table = random_table(rng)
    settings, send = with_options(defaults, random_options(rng, format_name, defaults))
    return Case(query_for(table) + send, render(table, settings))


def chunked_case(rng, defaults, format_name, to_stdout=True):
    table, size = random_table(rng), rng.randint(1, 4)
    settings, send = with_options(defaults, random_options(rng, format_name, defaults))
    if not to_stdout:
        send = send.replace(b")\n", b") |cat\n")
    chunks = [table.rows[start : start + size] for start in range(0, len(table.rows), size)]
    # With a cursor, as before psql 17, a short chunk is known to be the last.
    if defaults.behaviour.version.major >= 17 or len(table.rows) % size == 0:
        chunks.append([])
    printed, before = b"", 0
    for number, rows in enumerate(chunks, 1):
        place = Chunk(number == 1, number == len(chunks), before, to_stdout)
        printed += render(replace(table, rows=rows), settings, place)
        before += len(rows)
    script = b"\\set FETCH_COUNT %d\n%b%b\\unset FETCH_COUNT\n" % (size, query_for(table), send)
    return Case(script, printed)


def raw_bytes_case(rng, defaults, encoding):
    """Only a binary cursor gets bytes past the server that are invalid in the client encoding."""
    row = [bytes(rng.choices(_BYTES, k=rng.randint(0, 12))) for _ in range(2)]
    options = {"format": b"wrapped", "border": b"2", "columns": b"%d" % rng.randint(9, 60)}
    options["title"] = bytes(rng.choices(_BYTES[1:], k=rng.randint(0, 4)))
    settings, send = with_options(replace(defaults, encoding=encoding), options)
    values = tuple(cell.hex().encode() for cell in row)
    script = (
        b"\\encoding %b\n" % encoding.encode()
        + b"DECLARE raw BINARY CURSOR WITH HOLD FOR "
        + b"SELECT decode('%b', 'hex') a, decode('%b', 'hex') b;\n" % values
        + b"FETCH raw%bCLOSE raw;\n" % send
    )
    return Case(script, render(Table([b"a", b"b"], [row], [False, False]), settings))


def crosstab_case(rng, defaults):
    names = ["v", "h", "V", 'a"b', "two words", "5"]
    headers = [name.encode() for name in rng.choices(names, k=rng.choice([2, 3, 3, 4, 4, 5]))]
    numeric = [rng.random() < 0.4 for _ in headers]
    values = [None, *(b"%d" % number for number in range(-2, rng.choice([3, 9, 2000]))), b"1.5"]
    count = rng.choice([0, 1, 3, 6, 12])
    spellings = ["1", "2", "3", "4"] * 4 + 'v H "V" "a""b" a"""b" "5" 0 9 02'.split()
    arguments = rng.sample([word.encode() for word in spellings], rng.randint(0, 4))
    if len(arguments) == 4:  # any column may be the sort column
        columns = [_distinct_sort_keys(rng, count, [None, b"0", b"1.5"]) for _ in headers]
        rows = list(zip(*columns, strict=True))
    else:
        rows = [rng.choices(values, k=len(headers)) for _ in range(count)]
    return _crosstab_case(rng, defaults, Table(headers, rows, numeric), arguments)


def sorted_crosstab_case(rng, defaults):
    """Return a case with many sorted columns, each of which appears with several sort keys."""
    count = rng.choice([6, 20, 70])
    keys = _distinct_sort_keys(rng, count, [None, b"x", b"+3", b"0"])
    rows = [[b"%d" % n, b"%d" % rng.randrange(count), b"", key] for n, key in enumerate(keys)]
    table = Table([b"a", b"b", b"c", b"d"], rows, [False] * 4)
    return _crosstab_case(rng, defaults, table, b"a b c d".split())


def _distinct_sort_keys(rng, count, zeros):
    """Return sort keys with no ties, whose order psql leaves open. All `zeros` count as 0."""
    return [b"%d" % n if n else rng.choice(zeros) for n in rng.sample(range(-2, count), count)]


def _crosstab_case(rng, settings, table, arguments):
    """\\crosstabview takes no options, so these stay in force: `settings` is changed."""
    options = {"null": rng.choice([b"", b"NULL"]), "numericlocale": rng.choice([b"on", b"off"])}
    script = set_options(settings, options) if rng.random() < 0.02 else b""
    script += b"%b \\crosstabview %b\n" % (query_for(table), b" ".join(arguments))
    return Case(script, outcome(lambda: render(pivot(table, arguments, settings), settings)))


def pset_case(rng, settings):
    """One command that changes `settings`, then the listing of them all."""
    names = [line.split()[0] for line in pset.listing(settings).split(b"\n")[:-1]]
    value = rng.choice([None, None, *rng.sample(_PSET_VALUES, 6)])
    if rng.random() < 0.8:
        name = rng.choice([*names, *b"x t C T vertical xheader_width Border form".split()])
        command, said = b"pset " + name, outcome(pset.change, settings, name, value)
    else:
        name = rng.choice("a C f H html t T x".split())
        value = None if name in ("a", "H", "html") else value
        command, said = name.encode(), outcome(pset.shortcut, settings, name, value)
    given = b"" if value is None else argument(value)
    script = b"\\set QUIET off\n\\%b %b\n\\pset\n" % (command, given)
    return Case(script, said + pset.listing(settings))


def outcome(function, *arguments):
    """What a function of the formats prints, or its error."""
    try:
        return function(*arguments)
    except CommandError as error:
        return error.message + b"\n"
