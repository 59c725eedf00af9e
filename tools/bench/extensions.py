"""Races on a C extension: build it, install it, and test it on a new server."""

import shlex

from tests.support.extension import copy_probe
from tools.bench.harness import PGREGRESS, Race


def races(bench):
    for count in (1, 30):
        folder = bench.scratch / f"extension-{count}"
        copy_probe(folder)
        names = [f"t{number}" for number in range(1, count)]
        for name in names:
            for file in (f"sql/{name}.sql", f"expected/{name}.out"):
                (folder / file).write_text("DO 'BEGIN PERFORM probe_double(1); END';\n")
        makefile = (folder / "Makefile").read_text()
        listed = " ".join(["REGRESS = probe", *names])
        (folder / "Makefile").write_text(makefile.replace("REGRESS = probe", listed))

        # PostgreSQL 18 can load an extension from where DESTDIR put it.
        stage = bench.out / f"stage-{count}"
        prefix = f"{stage}{bench.bindir.parent}"
        settings = f"extension_control_path = '{prefix}/share:$system'\n"
        settings += f"dynamic_library_path = '{prefix}/lib:$libdir'\n"
        (folder / "staged.conf").write_text(settings)
        for path in (folder, *folder.rglob("*")):
            bench.account.give(path)
        make = ["make", "-s", f"PG_CONFIG={bench.bindir}/pg_config", "install", f"DESTDIR={stage}"]
        test = bench.on_new_servers(folder, "--temp-config=staged.conf", "probe", *names)
        both = " && ".join(shlex.join(map(str, each)) for each in (["cd", folder], make, test))
        ours = ["run", "--suite", folder, "--extension-dir", folder, "--bindir", bench.bindir]
        theirs = ["sh", "-c", both.replace("--inputdir=", "--inputdir ")]
        yield Race(f"built extension, {count} tests", None, theirs, [*PGREGRESS, *ours])
