"""The checkout's SQL on other versions of PostgreSQL, beside each version's own psql.

Slow, so it has a tox environment of its own. Run it with -s to see the counts.
"""

import re
from dataclasses import replace

import pytest

from pgregress.psql.versions import has
from pgregress.script.lexer import Command, Lexer, split_line
from tests.support.pg_regress import core_suite, differences, pg_regress_results, pgregress_results
from tests.support.postgres import bindir_of, private_server
from tests.support.psql_scripts import SCRIPTS, both_ways, psql_version

VERSIONS = ("15", "16", "17", "18.6")
ROUNDS = 4


def lacks_a_command(version, script):
    """Such a file is not even run: to psql 15, `\\watch c=1` means for ever."""
    lexer = Lexer()
    items = (item for line in script.split(b"\n") for item in split_line(lexer, line))
    for command in (item for item in items if isinstance(item, Command)):
        options = re.findall(r"\b[icm]=", command.rest.decode("latin-1"))
        features = [command.name, *(f"{command.name} {option}" for option in options)]
        if not all(has(version, feature) for feature in features):
            return True
    return False


def without(suite, names, folder):
    groups = [
        line.split()[1:]
        for line in suite.schedule.read_text().splitlines()
        if line.startswith("test:")
    ]
    kept = [" ".join(name for name in group if name not in names) for group in groups]
    (folder / "schedule").write_text("".join(f"test: {group}\n" for group in kept if group))
    return replace(suite, schedule=folder / "schedule")


@pytest.mark.parametrize("version", VERSIONS)
def test_the_core_schedule(checkout, version, tmp_path):
    suite, psql = core_suite(checkout), psql_version(bindir_of(version))
    lacking = {
        name
        for name in suite.tests
        if lacks_a_command(psql, (suite.folder / f"sql/{name}.sql").read_bytes())
    }
    suite = without(suite, lacking, tmp_path)
    first = pg_regress_results(suite, version)
    differing = differences(first, pgregress_results(suite, version))
    unrepeatable = set()
    # Concurrent tests race, so a file gets more chances: to match, or to vary under psql itself.
    for _ in range(ROUNDS - 1):
        if differing:
            again = differences(first, pg_regress_results(suite, version))
            unrepeatable |= differing.keys() & again.keys()
            differing = {name: diff for name, diff in differing.items() if name not in again}
        if differing:
            still = differences(first, pgregress_results(suite, version))
            differing = {name: diff for name, diff in differing.items() if name in still}
    identical = len(suite.tests) - len(unrepeatable) - len(differing)
    print(f"\npsql {psql}: {identical} identical; lacking a command: {sorted(lacking)};")
    print(f"not repeatable: {sorted(unrepeatable)}; different: {sorted(differing)}")
    assert not differing, "\n".join(f"{name}\n{diff}" for name, diff in differing.items())


@pytest.mark.parametrize("version", VERSIONS)
def test_a_vertical_tab_is_space_only_where_psql_says_so(version, tmp_path):
    script = b"\\set ECHO queries\n\vSELECT\v1;\n\\echo\va\n\\echo a\vb \v c\n\v-- last\n"
    bindir = bindir_of(version)
    with private_server(bindir=bindir) as server:
        theirs, ours = both_ways(script, bindir, server.conninfo, server.env, tmp_path)
    assert ours == theirs


@pytest.mark.parametrize("version", VERSIONS)
def test_our_own_scripts(version, tmp_path):
    bindir = bindir_of(version)
    with private_server(bindir=bindir) as server:
        for path in SCRIPTS:
            if not lacks_a_command(psql_version(bindir), script := path.read_bytes()):
                (folder := tmp_path / path.stem).mkdir()
                theirs, ours = both_ways(script, bindir, server.conninfo, server.env, folder)
                assert ours == theirs, path.name
