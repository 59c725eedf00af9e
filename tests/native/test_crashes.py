"""Crashes and memory errors in a C extension. Needs make, a C compiler and Valgrind."""

from tests.support.extension import copy_probe
from tests.support.postgres import VERSION
from tests.support.project import ONE

BUILT = ("--extension-dir", ".", "--load-extension", "probe")


def test_a_crash_names_its_statement(project):
    copy_probe(project.root)
    sql = "SET geqo = off;\nSELECT probe_crash();\n"
    project.write(ONE | {"sql/crash.sql": sql, "expected/crash.out": sql})
    assert project.run("run", "--pg", VERSION, *BUILT, "crash", "one").code == 1
    assert project.verdicts("crash") == {2: "crash"}
    log = "\n".join(project.file("crash")["server_log"])
    assert "signal 11" in log and "probe_crash()" in log
    assert project.file("one")["status"] == "match"


def test_valgrind_blames_the_test_that_read_freed_memory(project):
    copy_probe(project.root)
    sql = "DO 'BEGIN PERFORM probe_read_freed(); END';\n"
    project.write({"sql/freed.sql": sql, "expected/freed.out": sql})
    result = project.run("run", "--pg", VERSION, "--extension-dir", ".", "--valgrind", "probe")
    assert result.code == 0, result.text
    assert project.run("run", "--pg", VERSION, *BUILT, "--valgrind", "freed").code == 1
    [finding] = project.file("freed")["failures"]
    assert "Invalid read" in finding and "probe_read_freed" in finding
