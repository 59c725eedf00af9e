"""A C extension that is not installed. Needs make, a C compiler and Valgrind."""

import pytest

from tests.support.extension import build_probe
from tests.support.postgres import VERSION, bindir_of
from tests.support.project import ONE

BUILT = ("--extension-dir", ".", "--load-extension", "probe")


@pytest.mark.parametrize("version", ["17", VERSION])
def test_it_passes_from_its_build_folder(project, version):
    bindir = bindir_of(version)
    build_probe(project.root, bindir)
    result = project.run("run", "--pg", version, "--extension-dir", ".", "--preload", "probe")
    assert result.code == 0, result.text
    assert not list(bindir.parent.rglob("probe.*"))


def test_a_crash_names_its_statement(project, bindir):
    build_probe(project.root, bindir)
    sql = "SET geqo = off;\nSELECT probe_crash();\n"
    project.write(ONE | {"sql/crash.sql": sql, "expected/crash.out": sql})
    assert project.run("run", "--pg", VERSION, *BUILT, "crash", "one").code == 1
    assert project.verdicts("crash") == {2: "crash"}
    log = "\n".join(project.file("crash")["server_log"])
    assert "signal 11" in log and "probe_crash()" in log
    assert project.file("one")["status"] == "match"


def test_valgrind_blames_the_test_that_read_freed_memory(project, bindir):
    build_probe(project.root, bindir)
    sql = "DO 'BEGIN PERFORM probe_read_freed(); END';\n"
    project.write({"sql/freed.sql": sql, "expected/freed.out": sql})
    result = project.run("run", "--pg", VERSION, "--extension-dir", ".", "--valgrind", "probe")
    assert result.code == 0, result.text
    assert project.run("run", "--pg", VERSION, *BUILT, "--valgrind", "freed").code == 1
    [finding] = project.file("freed")["failures"]
    assert "Invalid read" in finding and "probe_read_freed" in finding
