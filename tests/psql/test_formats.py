"""The table formats against real psql, on seeded tables and settings."""

import random
from functools import partial

import pytest

from pgregress.psql.formats import render
from pgregress.psql.formats.crosstab import MAX_COLUMNS, pivot
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.table import Table
from pgregress.psql.versions import Behaviour, parse_version
from tests.support import tables
from tests.support.postgres import VERSION, query
from tests.support.tables import ENCODINGS, FORMATS, Case


@pytest.fixture
def settings():
    return PrintSettings(Behaviour(parse_version(VERSION)))


@pytest.fixture
def rng(request):
    return random.Random(request.node.name)


@pytest.fixture
def check(real_psql, server):
    """No case changes the database, so the server's own will do."""

    def run(cases, conninfo=server.conninfo, env=None):
        tables.assert_printed(cases, real_psql(tables.script_of(cases), conninfo, env=env))

    return run


@pytest.mark.parametrize("format_name", FORMATS)
def test_tables_print_as_in_psql(format_name, rng, settings, check):
    count = 1000 if format_name in ("aligned", "wrapped") else 200
    check([tables.table_case(rng, settings, format_name) for _ in range(count)])


@pytest.mark.parametrize("format_name", FORMATS)
def test_chunks_print_as_in_psql(format_name, rng, settings, check):
    check([tables.chunked_case(rng, settings, format_name) for _ in range(100)])


def test_the_columns_variable_counts_only_for_chunks_on_standard_output(rng, settings, check):
    settings.environment = {"COLUMNS": "24"}
    redirected = partial(tables.chunked_case, to_stdout=False)
    kinds = [tables.table_case, tables.chunked_case, redirected]
    cases = [kind(rng, settings, name) for kind in kinds for name in ("aligned", "wrapped") * 60]
    check(cases, env=settings.environment)


def test_any_bytes_are_measured_as_in_psql_in_each_client_encoding(rng, settings, check, server):
    # Only this server encoding goes with every client encoding.
    query(server.conninfo, "CREATE DATABASE raw_bytes TEMPLATE template0 ENCODING 'SQL_ASCII'")
    try:
        cases = [tables.raw_bytes_case(rng, settings, name) for name in ENCODINGS * 40]
        check(cases, {**server.conninfo, "dbname": "raw_bytes"})
    finally:
        query(server.conninfo, "DROP DATABASE raw_bytes (FORCE)")


@pytest.mark.parametrize(
    ("columns", "excess", "widths"),
    [
        ([[20, 20], [10, 2]], 1, [20, 9]),  # The one that is widest relative to its average.
        ([[10, 10], [10, 10]], 3, [8, 9]),  # The leftmost of equals.
        ([[11, 10], [11, 9]], 1, [10, 11]),  # Averages are rounded down.
        ([[3, 0, 0, 0], [9, 9, 9, 9]], 9, [3, 1]),  # An average of 0, and the header's width.
        ([[109, 109], [10, 0]], 1, [109, 9]),
        ([[110, 110], [10, 0]], 1, [109, 10]),  # 100 characters weigh as much as one average.
    ],
)
def test_which_column_the_wrapped_format_narrows(columns, excess, widths, settings, check):
    rows = [[b"x" * length for length in row] for row in zip(*columns, strict=True)]
    table = Table([b"a", b"b"], rows, [False, False])
    page = sum(map(max, columns)) + 5 - excess
    settings, send = tables.with_options(settings, {"format": b"wrapped", "columns": b"%d" % page})
    printed = render(table, settings)
    assert [len(dashes) - 2 for dashes in printed.split(b"\n")[1].split(b"+")] == widths
    check([Case(tables.query_for(table) + send, printed)])


def test_surrogates_and_the_ends_of_planes_are_dropped_as_in_psql(settings, check):
    ends = [plane << 16 | end for plane in range(17) for end in (0xFFFD, 0xFFFE, 0xFFFF)]
    value = "".join(map(chr, [*range(0xD7FF, 0xE001), *ends])).encode("utf-8", "surrogatepass")
    settings, send = tables.with_options(settings, {"format": b"unaligned"})
    select = b"SELECT decode('%b', 'hex') a" % value.hex().encode()
    script = b"DECLARE raw BINARY CURSOR WITH HOLD FOR %b;\nFETCH raw%b" % (select, send)
    check([Case(script, render(Table([b"a"], [[value]], [False]), settings))])


@pytest.mark.parametrize("name", ["\u200b", "\U0001fffe"], ids=["no width", "dropped"])
def test_an_invisible_name_indents_an_expanded_value_as_in_psql(name, settings, check):
    table = Table([name.encode()], [[b"two\nlines"]], [False])
    settings, send = tables.with_options(settings, {"expanded": b"on", "border": b"0"})
    check([Case(tables.query_for(table) + send, render(table, settings))])


def test_code_points_are_as_wide_as_in_psql(settings, check):
    """A row's padding shows the sum of its characters' widths."""
    codes = [*range(1, 0xD800), *range(0xE000, 0x20100), *range(0xE0000, 0xE0200), 0x10FFFF]
    text = "".join(map(chr, codes))
    rows = [[text[start : start + 512].encode(), b""] for start in range(0, len(text), 512)]
    table = Table([b"characters", b"end"], rows, [False, False])
    check([Case(tables.query_for(table) + b";\n", render(table, settings))])


def test_a_tables_own_title_and_footers_print_as_in_psql(rng, settings, check, conninfo):
    """\\dRp+ has both, and unlike \\d it can be expanded."""
    query(conninfo, 'CREATE TABLE "<a\\_b>" (); CREATE PUBLICATION p FOR TABLE "<a\\_b>"')
    headers = b"Owner,All tables,Inserts,Updates,Deletes,Truncates,Generated columns,Via root"
    row = b"postgres f t t t t none f".split()
    footers = [b"Tables:", b'    "public.<a\\_b>"']
    table = Table(headers.split(b","), [row], [False] * 8, b"Publication p", footers)
    cases = []
    for format_name in FORMATS * 30:
        options = tables.random_options(rng, format_name, settings)
        options |= {name: rng.choice([b"on", b"off"]) for name in ("expanded", "tuples_only")}
        script = tables.set_options(settings, options) + b"\\dRp+ p\n"
        cases.append(Case(script, render(table, settings)))
    check(cases, conninfo)


def test_pset_and_its_shortcuts_answer_as_in_psql(rng, settings, check):
    check([tables.pset_case(rng, settings) for _ in range(2500)])


def test_crosstabs_and_their_errors_are_as_in_psql(rng, settings, check):
    check([tables.crosstab_case(rng, settings) for _ in range(500)])


def test_crosstab_columns_are_sorted_as_in_psql(rng, settings, check):
    check([tables.sorted_crosstab_case(rng, settings) for _ in range(60)])


def test_crosstab_columns_with_equal_sort_keys_keep_the_order_of_the_result(settings):
    rows = [[b"r", b"z", b"", b"1"], [b"r", b"m", b"", b"0"], [b"r", b"a", b"", b"1"]]
    table = Table([b"v", b"h", b"d", b"key"], rows, [False] * 4)
    assert pivot(table, b"v h d key".split(), settings).headers == [b"v", b"m", b"z", b"a"]


@pytest.mark.parametrize("count", [MAX_COLUMNS, MAX_COLUMNS + 1])
def test_a_crosstab_has_psqls_limit_on_columns(count, settings, check):
    table = Table([b"v", b"h", b"d"], [[b"1", b"%d" % n, b"1"] for n in range(count)], [True] * 3)
    script = b"SELECT 1 v, generate_series(0, %d) h, 1 d \\crosstabview\n" % (count - 1)
    check([Case(script, tables.outcome(lambda: render(pivot(table, [], settings), settings)))])


def test_the_client_passes_settings_and_chunks_to_the_formats(rng, settings, transcribe):
    redirected = partial(tables.chunked_case, to_stdout=False)
    kinds = [tables.table_case, tables.chunked_case, redirected]
    cases = [kind(rng, settings, name) for kind in kinds for name in ["aligned"] * 30 + FORMATS]
    cases += [tables.crosstab_case(rng, settings) for _ in range(40)]
    tables.assert_printed(cases, transcribe(tables.script_of(cases)).output)


@pytest.mark.parametrize(
    ("keywords", "shown"),
    [
        (r",\n.\n3;3\n", b"-1.234.567,891"),
        (r",\n\n-1\n", b"-1.234.567,891"),
        (r".\n_\n4\n", b"-123_4567.891"),
        ("", b"-1,234,567.891"),
    ],
)
def test_numericlocale_follows_the_sessions_locale(keywords, shown, settings, tmp_path):
    """Machines need not have any locale but C, so a script answers for one."""
    program = tmp_path / "locale"
    program.write_text(f"#!/bin/sh\n[ \"$LC_NUMERIC\" = xx_XX ] && printf '{keywords}'\n")
    program.chmod(0o755)
    settings.environment = {"PATH": str(tmp_path), "LC_NUMERIC": "xx_XX"}
    settings.numericlocale = settings.tuples_only = True
    assert render(Table([b"n"], [[b"-1234567.891"]], [True]), settings).strip() == shown
