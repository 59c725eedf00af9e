from pathlib import Path

import pytest

from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.suite.makefile import read_makefile
from pgregress.workflows.init import init
from tests.support.campaigns import (
    CAMPAIGN,
    checkout,
    goldens,
    opened,
    order,
    plan,
    problems,
    refusal,
)

MAKEFILE = """\
EXTENSION = thing
REGRESS = setup zebra \\
\tapple  # last
REGRESS += on
REGRESS_OPTS = --inputdir=test --load-extension=$(EXTENSION) --temp-config $(srcdir)/thing.conf \\
\t--create-role=reader --dbname=ignored
ENCODING = LATIN1
include $(PGXS)
"""


def started(project, tag=None, source="", **choices):
    return init(Selection(cwd=project.root, **choices), tag, str(source), Progress())


def test_an_empty_folder_gets_a_suite_whose_gate_is_green(project, dsn):
    assert project.run("init").code == 0
    assert project.run("gate", "--dsn", dsn, "--dbname", "init_gate").code == 0
    before = project.read(CAMPAIGN)
    assert "already" in refusal(started, project)
    assert project.read(CAMPAIGN) == before


def test_an_extensions_author_is_told_how_to_test_it_uninstalled(project):
    assert "--extension-dir" not in project.run("init").out
    project.write({"thing.control": ""})
    assert "--extension-dir ." in project.run("init", "-c", "again").out


def test_a_makefile_gives_order_and_options(project):
    project.write({"thing.conf": ""})
    tests = goldens("setup", "zebra", "apple", "on", "spare")
    project.write({f"test/{path}": text for path, text in tests.items()} | {"Makefile": MAKEFILE})
    (remark,) = started(project).remarks
    assert "--create-role=reader" in remark.cause
    assert (order(project), problems(project)) == ("setup | zebra | apple | on", [])
    options = plan(project).options
    assert (options.dbname, options.encoding) == ("contrib_regression", "LATIN1")
    assert options.extensions == ("thing",)
    assert options.config_files == (project.root / "thing.conf",)


@pytest.mark.parametrize(
    ("text", "tests", "unknown"),
    [
        ("T = $(wildcard sql/*.sql)\nREGRESS = $(patsubst sql/%.sql,%,$(T))", "a b", False),
        ("REGRESS := b $(filter-out b,$(notdir $(basename $(wildcard sql/*))))", "b a", False),
        ("T = b.sql\nREGRESS = ${T:.sql=}\nREGRESS := $(REGRESS) a\nREGRESS ?= c", "b a", False),
        ("REGRESS = a $(shell touch ran)", "a", True),
        ("A = $(B) $(B)\nB = $(A) $(A)\nREGRESS = a $(A)", "a", True),
    ],
)
def test_a_makefile_is_expanded_but_never_run(project, text, tests, unknown):
    project.write(goldens("a", "b") | {"Makefile": text})
    makefile = read_makefile(project.root)
    assert (makefile.tests, bool(makefile.unknown)) == (tests.split(), unknown)
    assert not (project.root / "ran").exists()


def test_a_makefiles_own_includes_are_read_once(project):
    makefile = "REGRESS = a\n-include absent.mk $(srcdir)/more.mk\nREGRESS += c\ninclude $(PGXS)\n"
    project.write({"Makefile": makefile, "more.mk": "REGRESS += b\ninclude more.mk Makefile\n"})
    found = read_makefile(project.root)
    assert (found.tests, found.unknown) == (["a", "b", "c"], [])


@pytest.mark.parametrize("folder", ["$(top_srcdir)/contrib/thing", "$(top_srcdir)/$(subdir)"])
def test_a_makefile_written_for_postgresqls_tree_finds_its_own_files(project, folder):
    text = f"REGRESS = a\nREGRESS_OPTS = --temp-config {folder}/thing.conf\n"
    text += "subdir = contrib/thing\ntop_builddir = ../..\n"
    project.write(goldens("a") | {"Makefile": text, "thing.conf": ""})
    started(project)
    assert plan(project).options.config_files == (project.root / "thing.conf",)


@pytest.mark.parametrize("results", ["results", "test/results"])
def test_scripts_find_files_where_make_installcheck_would(project, dsn, results):
    script = f"\\copy (SELECT 7) TO '{results}/n'\n\\! cat {results}/n test/data/m\n"
    files = {"test/sql/io.sql": script, "test/expected/io.out": script + "7\n8\n"}
    makefile = "REGRESS = io\nREGRESS_OPTS = --inputdir=test\n"
    project.write(files | {"test/data/m": "8\n", "Makefile": makefile})
    started(project)
    assert project.run("run", "--dsn", dsn, "--dbname", "init_workdir").code == 0


def test_a_plain_run_keeps_the_makefiles_order_and_says_what_it_leaves(project):
    project.write(goldens("a", "b") | {"Makefile": "REGRESS = b a\n"})
    assert ([test.name for test in plan(project).tests()], plan(project).warnings) == (
        ["b", "a"],
        (),
    )
    project.write({"Makefile": "REGRESS = b\n"})
    assert [test.name for test in plan(project).tests()] == ["b", "a"]
    assert "pgregress init" in plan(project).warnings[0].fix


def test_a_config_file_that_is_gone_is_named(project):
    project.write(goldens("a") | {"schedules/default.yaml": "config: x.conf\nfiles: {a: strict}\n"})
    result = project.run("check")
    assert result.code == 2
    assert 'default.yaml:1: there is no config "x.conf"' in result.err


def test_a_schedule_is_adopted_under_another_name(project):
    project.write(goldens("a", "b", "c") | {"order": "test: b a\n"})
    started(project, campaign="nightly", schedules=(Path("order"),))
    assert order(project, campaign="nightly") == "b a"


def test_an_upstream_campaign_lists_every_file_and_reuses_what_is_known(project, tmp_path):
    names = "test_setup", "int4", "jsonb", "vacuum", "novel"
    files = goldens(*names, "spare") | {"parallel_schedule": f"test: {' '.join(names)}\n"}
    started(project, "REL_19_1", checkout(tmp_path / "source", files))
    campaign = opened(project).campaign
    assert (problems(project), campaign.options.pg) == ([], "19.1")
    assert str(tmp_path) not in project.read(CAMPAIGN)
    assert {name: (each.mode, each.requires) for name, each in campaign.entries.items()} == {
        "test_setup": ("discovery", ()),
        "int4": ("discovery", ("test_setup",)),
        "jsonb": ("discovery", ()),
        "vacuum": ("out-of-scope", ()),
        "novel": ("discovery", ("test_setup",)),
        "spare": ("backlog", ()),
    }
    assert campaign.entries["test_setup"].cache and "json" in campaign.entries["jsonb"].tags
