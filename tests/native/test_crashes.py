"""Crashes and memory errors in a C extension. Needs make, a C compiler, gdb and Valgrind."""

import shutil
import subprocess

import pytest

from pgregress.engine import backtraces
from pgregress.server.log import core_pattern
from pgregress.server.private.debugging import debuggable, sanitizer_options, sanitizer_runtime
from tests.support.campaigns import silent
from tests.support.extension import SOURCE, copy_probe, make
from tests.support.project import ONE

pytestmark = pytest.mark.usefixtures("on_path")

BUILT = ("--extension-dir", ".", "--load-extension", "probe")
CRASH = silent("crash", "SET geqo = off;\nSELECT probe_crash();\n")


def calling(name, call):
    return silent(name, f"DO 'BEGIN PERFORM {call}; END';\n")


def place_of(text):
    lines = (SOURCE / "probe.c").read_text().splitlines()
    return f"probe.c:{next(n for n, line in enumerate(lines, 1) if text in line)}"


@pytest.fixture
def desk(desk):
    copy_probe(desk.root)
    desk.write(ONE | CRASH | calling("freed", "probe_read_freed()"))
    desk.write(calling("shift", "probe_shift(40)"))
    return desk


def test_each_crash_has_its_statement_its_c_line_and_its_core(desk):
    assert "/" not in core_pattern(), "this test needs `sysctl kernel.core_pattern=core`"
    desk.write(calling("again", "probe_crash()"))
    result = desk.command("run", *BUILT, "crash", "one", "again")
    assert (result.code, place_of("*nowhere = 1") in result.out) == (1, True), result.text
    assert (desk.verdicts("crash"), desk.file("one")["status"]) == ({2: "crash"}, "match")
    assert "signal 11" in "\n".join(desk.file("crash")["server_log"])
    traces = ["\n".join(desk.file(name)["backtrace"]) for name in ("crash", "again")]
    assert ["plpgsql" in trace for trace in traces] == [False, True]
    sizes = [core.stat().st_size for core in (desk.latest / "cores").iterdir()]
    assert len(sizes) == 2 and max(sizes) < 64 << 20
    assert "probe_crash" in desk.command("show", "crash").out


def test_without_gdb_or_room_it_says_what_to_do(desk, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **how: name != "gdb" and which(name, **how))
    monkeypatch.setattr(backtraces, "CORE_MEGABYTES", 0)
    result = desk.command("run", *BUILT, "crash")
    assert ("install gdb" in result.out, "not kept" in result.out) == (True, True)
    assert not (desk.latest / "cores").exists()


@pytest.mark.parametrize("sanitizers", ["address", "undefined", "address,undefined"])
def test_a_sanitizers_report_fails_the_test_that_caused_it(desk, monkeypatch, sanitizers):
    monkeypatch.setenv("COPT", f"-fsanitize={sanitizers}")
    result = desk.command("run", *BUILT, "shift", "one", "freed")
    reports = {file["name"]: "".join(file["failures"]) for file in desk.report()["files"]}
    assert (result.code, reports["one"], desk.file("one")["passed"]) == (1, "", True), result.text
    for name, sanitizer, words, text in [
        ("freed", "address", "heap-use-after-free", "block[3]"),
        ("shift", "undefined", "shift exponent 40", "1 << "),
    ]:
        if sanitizer in sanitizers:
            assert words in reports[name] and f"{desk.root}/{place_of(text)}" in reports[name]
            assert words in result.out


def test_asan_starts_before_a_library_that_sets_its_messages_up(project):
    """Debian's server links to such a library."""
    constructor = '__attribute__((constructor)) void f(void) { bindtextdomain("b", "/x"); }'
    program = 'int main(void) { bindtextdomain("a", "/y"); return !textdomain("a"); }'
    project.write({"l.c": f"#include <libintl.h>\n{constructor}"})
    project.write({"m.c": f"#include <libintl.h>\n{program}"})
    script = "cc -shared -fPIC l.c -o l.so && cc -shared -fPIC -fsanitize=address l.c -o own.so"
    script += ' && cc m.c -Wl,--no-as-needed "$PWD/l.so" -o m'
    subprocess.run(script, shell=True, cwd=project.root, check=True)
    command = debuggable([str(project.root / "m")], sanitizer_runtime([project.root / "own.so"]))
    subprocess.run(command, check=True, timeout=20, env=sanitizer_options({}, project.root))


def test_flags_that_only_the_users_own_build_had_are_missed_aloud(desk, bindir):
    assert make(desk.root, bindir, "COPT=-fsanitize=undefined").returncode == 0
    assert "the library under test was not" in desk.command("run", *BUILT, "one").text


def test_compat_fails_on_a_report_too(desk, monkeypatch):
    monkeypatch.setenv("COPT", "-fsanitize=undefined")
    result = desk.run("compat", "--temp-instance=tmp", *BUILT, "shift", "one")
    assert (result.code, "not ok 1" in result.out, "\nok 2" in result.out) == (1, True, True)
    assert "shift exponent 40" in result.err


def test_valgrind_blames_the_test_that_read_freed_memory(desk):
    assert desk.command("run", *BUILT, "--valgrind", "one", "freed").code == 1
    [finding] = desk.file("freed")["failures"]
    assert "Invalid read" in finding and "probe_read_freed" in finding
    assert desk.file("one")["passed"]
