from pathlib import Path

import pytest

from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.workflows.init import init
from tests.support.campaigns import (
    CAMPAIGN,
    checkout,
    goldens,
    opened,
    order,
    problems,
    refusal,
)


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


@pytest.mark.parametrize("text", ["REGRESS = b $(shell touch ran)", "# PGXS\nall:\n\t+touch ran"])
def test_a_makefile_that_is_not_for_pgxs_is_never_run(project, text):
    project.write(goldens("a", "b") | {"Makefile": text})
    assert order(project) == "a | b"
    started(project)
    assert (order(project), (project.root / "ran").exists()) == ("a | b", False)


@pytest.mark.parametrize(
    ("folder", "tests", "planned"),
    [
        ("test", ["a", "setup"], "a | setup"),
        ("tests/pg_regress", ["a", "setup"], "setup | a"),
        ("test", [], "example"),
    ],
)
def test_a_products_own_scripts_are_not_taken_for_tests(project, folder, tests, planned):
    project.write({"thing.control": "", "sql/thing.sql": "CREATE TABLE t ();"})
    project.write({f"{folder}/{path}": text for path, text in goldens(*tests).items()})
    started(project)
    assert (order(project), opened(project).directory) == (planned, project.root / folder)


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
