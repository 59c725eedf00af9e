"""A run tests what `make install` would install. Needs make and a C compiler."""

import os

import pexpect
import pytest

from tests.support.campaigns import golden
from tests.support.extension import copy_probe, make, makefile
from tests.support.postgres import VERSION, bindir_of
from tests.support.project import COMMAND

pytestmark = pytest.mark.usefixtures("on_path")

BUILT = ("--extension-dir", ".")


def edit(project, name, old, new):
    text = project.read(name)
    assert old in text
    project.write({name: text.replace(old, new)})


def plain(name, answer=1):
    """An extension with no C, whose one function has its name."""
    script = f"CREATE FUNCTION {name}() RETURNS int LANGUAGE sql AS 'SELECT {answer}';"
    files = {f"{name}.control": "default_version = '1'", f"{name}--1.sql": script}
    return files | makefile(f"EXTENSION = {name}\nDATA = {name}--1.sql\nREGRESS = t")


def test_each_version_is_built_apart_from_the_users_build(desk, bindir):
    copy_probe(desk.root)
    assert make(desk.root, bindir_of("17")).returncode == 0  # It needs no flags.
    assert desk.command("init").code == 0
    before = desk.snapshot()
    result = desk.command("run", "--pg", f"17,{VERSION}", "--preload", "probe")
    assert result.code == 0, result.text
    assert f"with probe.so built from {desk.root}" in result.out
    assert desk.snapshot() == before
    assert not list(bindir.parent.rglob("probe.*"))


def test_no_stale_build_passes(desk, bindir):
    copy_probe(desk.root)
    desk.write({"factor.h": "#define FACTOR 2\n"})
    edit(desk, "probe.c", "(2 * ", "(FACTOR * ")
    edit(desk, "probe.c", '#include "fmgr.h"', '#include "fmgr.h"\n#include "factor.h"')
    assert make(desk.root, bindir).returncode == 0
    assert desk.command("run", *BUILT).code == 0

    def after(name, old, new):
        edit(desk, name, old, new)
        os.utime(desk.root / name, (1, 1))  # The user's library now looks newer than its source.
        result = desk.command("run", *BUILT)
        edit(desk, name, new, old)
        return result

    assert after("factor.h", "2", "3").code == 1
    assert after("probe.c", "FACTOR * ", "FACTOR + ").code == 1
    broken = after("probe.c", "FACTOR * ", "undeclared * ")
    assert (broken.code, "probe.c:" in broken.err and "undeclared" in broken.err) == (2, True)
    assert after("Makefile", "DATA = ", "OMITTED = ").code == 1
    assert after("Makefile", "MODULES = ", "OMITTED = ").code == 1
    assert desk.command("run", *BUILT).code == 0


@pytest.mark.parametrize(
    ("source", "installs", "complaint"),
    [
        ("seg.c", "EXTENSION = seg", "no installation script"),
        ("seg.c", "DATA = seg--9.sql", 'extension "seg" is not available'),
        ("seg.c", "EXTENSION = seg\nDATA = seg--1.4.sql", "could not access file"),
        ("src/a/b.cpp", "EXTENSION = seg\nDATA = seg--1.4.sql", "could not access file"),
    ],
)
def test_an_installed_copy_does_not_stand_in(desk, source, installs, complaint):
    script = "CREATE FUNCTION f(cstring) RETURNS int AS '$libdir/seg', 'seg_in' LANGUAGE c;"
    desk.write({"seg.control": "default_version = '1.4'", source: ""})
    desk.write({"seg--1.4.sql": script, "seg--9.sql": ""} | golden("t", "CREATE EXTENSION seg;"))
    desk.write(makefile(f"{installs}\nREGRESS = t"))
    installed = desk.command("run")
    assert (installed.code, "the copy that is installed" in installed.text) == (0, True)
    result = desk.command("run", *BUILT)
    assert (result.code, complaint in result.out) == (1, True), result.text


def test_several_folders_are_built_and_a_script_finds_its_staged_data(desk):
    rule = "one--1.sql: one.in\n\tsed 's,@DIR@,$(datadir)/extension,' $< >$@"
    settings = "include ../name.mk\nDATA = one.data\nDATA_built = one--1.sql"
    one = {"one.control": "default_version = '1'", "one.data": "1\n"} | makefile(settings, rule)
    one["one.in"] = "CREATE TABLE one (n int); COPY one FROM '@DIR@/one.data';"
    desk.write({f"a/{name}": text for name, text in one.items()} | {"name.mk": "EXTENSION = one"})
    desk.write({f"b c/{name}": text for name, text in plain("two", 2).items()})
    sums = "SELECT n + two() AS n FROM one;", 3
    desk.write(golden("t", "CREATE EXTENSION one; CREATE EXTENSION two;", sums))
    folders = "--extension-dir=a", "--extension-dir=b c"
    result = desk.command("run", *folders)
    assert result.code == 0, result.text
    assert desk.run("compat", "--temp-instance=tmp", *folders, "t").code == 0
    assert "--temp-instance" in desk.run("compat", *folders, "t").err


def test_tests_find_the_program_that_was_built(desk):
    desk.write(makefile("SCRIPTS = oid2name\nREGRESS = t") | {"oid2name": "#!/bin/sh\necho mine\n"})
    desk.write({"sql/t.sql": "\\! oid2name\n", "expected/t.out": "\\! oid2name\nmine\n"})
    assert desk.command("run", *BUILT).code == 0


def test_a_rule_that_ignores_destdir_is_refused(desk):
    rule = "install: more\nmore:\n\t$(INSTALL_DATA) x.control '/nonexistent/x.more'"
    desk.write(plain("x") | golden("t", 1))
    desk.write({"Makefile": desk.read("Makefile") + rule})
    result = desk.command("run", *BUILT)
    assert (result.code, "$(DESTDIR)" in result.err) == (2, True)


def test_watch_builds_again(desk):
    desk.write(plain("x") | golden("t", "CREATE EXTENSION x;", ("SELECT x() AS n;", 1)))
    arguments = [*COMMAND[1:], "run", "--watch", *BUILT]
    with pexpect.spawn(COMMAND[0], arguments, env=desk.environment()) as child:
        for files, code in [({}, 0), ({"x--1.sql": plain("x", 2)["x--1.sql"]}, 1)]:
            desk.write(files)
            child.expect("Watching for changes", timeout=60)
            assert desk.report()["exit_code"] == code


def test_objects_in_a_neighbouring_folder_are_built_apart_too(desk, bindir):
    copy_probe(desk.root / "p")
    desk.write({"common/two.c": "int two(void);\nint two(void) { return 2; }\n"})
    objects = "OBJS = probe.o $(patsubst %.c,%.o,$(wildcard ../common/*.c))"
    edit(desk, "p/Makefile", "MODULES = ", f"{objects}\nMODULE_big = ")
    edit(desk, "p/probe.c", "(2 * ", "(two() * ")
    edit(desk, "p/probe.c", "PG_MODULE_MAGIC;", "PG_MODULE_MAGIC;\nint two(void);")
    assert make(desk.root / "p", bindir).returncode == 0
    theirs = (desk.root / "common/two.o").read_bytes()
    run = "run", "--suite", "p", "--extension-dir", "p"
    assert desk.command(*run).code == 0
    desk.write({"common/three.c": desk.read("common/two.c").replace("2", "3")})
    (desk.root / "common/two.c").unlink()
    assert (desk.command(*run).code, set(desk.verdicts("probe").values())) == (1, {"wrong-result"})
    assert sorted(os.listdir(desk.root / "common")) == ["three.c", "two.o"]
    assert (desk.root / "common/two.o").read_bytes() == theirs
