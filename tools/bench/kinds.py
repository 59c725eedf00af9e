"""These races are against a bare libpq loop over sqllogictest files, and against pg_prove."""

import shutil
import sys
from collections.abc import Iterator

from pgregress.wire.dsn import format_dsn
from tests.support.pgtap import load_pgtap, pg_prove, pgtap_file
from tests.support.postgres import private_server
from tools.bench.harness import PGREGRESS, Race

# It sends each record and fetches the values, in a new database for each file. It checks nothing.
BARE_LOOP = """
import sys
from psycopg import pq
admin = pq.PGconn.connect(sys.argv[1].encode())
for path in sys.argv[2:]:
    admin.exec_(b"CREATE DATABASE bare")
    session = pq.PGconn.connect(f"{sys.argv[1]} dbname=bare".encode())
    assert session.status == pq.ConnStatus.OK
    for record in open(path, "rb").read().split(b"\\n\\n"):
        if record.startswith((b"statement", b"query")):
            result = session.exec_(record.partition(b"\\n")[2].partition(b"\\n----")[0])
            [result.get_value(r, c) for r in range(result.ntuples) for c in range(result.nfields)]
    session.finish()
    admin.exec_(b"DROP DATABASE bare (FORCE)")
"""


def races(bench) -> Iterator[Race]:
    select1 = bench.checkout.parent / "sqllogictest/sqlite/select1.test"
    text = select1.read_text()
    queries = text[text.index("\nquery ") :]
    with private_server(dbname="shared") as server:
        dsn = format_dsn(server.conninfo)
        run = [*PGREGRESS, "run", "--dsn", dsn]
        for name, target, texts in (
            ("select1", None, [text]),
            ("select1's queries 10 times", 0.77, [text + queries * 9]),
            ("10 copies of select1", 1, [text] * 10),
        ):
            folder = _folder(bench, {f"t{n}.test": each for n, each in enumerate(texts)})
            theirs = [sys.executable, "-c", BARE_LOOP, dsn, *sorted(folder.iterdir())]
            ours = [*run, "--suite", folder, "--kind", "sqllogictest"]
            yield Race(f"{name}, bare loop", target, theirs, ours, as_server=False)

        load_pgtap(bench.bindir, server.conninfo)
        folder = _folder(bench, {f"t{n:03}.sql": _small_pgtap_file(n) for n in range(100)})
        theirs = [*pg_prove(bench.bindir, server.conninfo), *sorted(folder.iterdir())]
        ours = [*run, "--use-existing", "--suite", folder, "--kind", "tap"]
        yield Race("100 pgTAP files, pg_prove", 2, theirs, ours, as_server=False)
        yield Race(
            "the same, both with -j 2", None, [*theirs, "-j2"], [*ours, "-j2"], as_server=False
        )


def _folder(bench, files):
    folder = bench.scratch / "kinds"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def _small_pgtap_file(number):
    return pgtap_file(
        "SELECT plan(4)",
        f"SELECT is({number} + 1, {number + 1}, 'adds')",
        "SELECT has_function('upper')",
        "SELECT throws_ok('SELECT 1 / 0', '22012')",
        "SELECT results_eq('SELECT generate_series(1, 2)', ARRAY[1, 2])",
        "SELECT * FROM finish()",
    )
