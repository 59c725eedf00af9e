"""What is the same in every command: its help, where it may be given, and which run it reads."""

import pytest
from click.testing import CliRunner

from pgregress.cli import COMMANDS, main
from tests.support.project import ONE, ONE_SQL, Project

EIGHT = ONE_SQL.replace("7", "8")


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "server"])
def test_help_lists_every_flag_once_and_no_argument(name):
    command = main.get_command(None, name)
    text = CliRunner().invoke(main, [name, "--help"]).output
    listed = [line.split("  ")[1] for line in text.partition("Options:")[2].splitlines()
              if line.startswith("  ") and line[2] != " "]  # fmt: skip
    assert listed and all(each.startswith("-") for each in listed)
    for flag in (each.opts[-1] for each in command.params if each.opts[-1].startswith("--")):
        assert sum(flag in each.split() for each in listed) == 1


def test_a_mistyped_command_gets_a_suggestion():
    result = CliRunner().invoke(main, ["acept"])
    assert result.exit_code == 2
    assert 'did you mean "accept"?' in result.output


def test_commands_work_from_the_suites_own_folders(project, dsn):
    project.write(ONE | {"sql/one.sql": EIGHT, "schedules/mine.yaml": "files: {one: strict}"})
    sql, expected = Project(project.root / "sql"), Project(project.root / "expected")
    assert sql.run("run", "-c", "mine", "one.sql", "--dsn", dsn).code == 1
    assert expected.run("accept", "--yes", "one.out").code == 0
    again = expected.run("run", "-c", "../schedules/mine.yaml", "../sql/one.sql", "--dsn", dsn)
    assert again.code == 0
    assert project.file("one")["status"] == "match"


def test_another_sub_folder_reads_the_projects_runs_but_makes_none(project, dsn):
    project.write(ONE | {"src/deep/main.c": ""})
    deep = Project(project.root / "src/deep")
    refused = deep.run("run", "jsonb", "--dsn", dsn)  # the bundled suite must not stand in here
    assert (refused.code, f"root, {project.root}" in refused.err) == (2, True)
    assert project.run("run", "expected/one.out", "--dsn", dsn).code == 0
    assert "SELECT 7" in deep.run("show", "one:1").out


def test_a_campaign_or_suite_picks_its_own_latest_run(project, dsn):
    project.write(ONE | {"schedules/mine.yaml": "files: {one: strict}"})
    project.write({f"other/{path}": text for path, text in ONE.items()})
    project.write({"other/sql/one.sql": EIGHT})
    assert project.run("run", "--suite", "other", "--dsn", dsn).code == 1
    other = project.latest.resolve().name
    assert "there is no run of" in project.run("report", "-c", "mine").err
    assert project.run("run", "-c", "mine", "--dsn", dsn).code == 0

    outside = Project(project.root.parent)
    assert "SELECT 7" in outside.run("show", "-c", "project/schedules/mine.yaml", "one:1").out
    assert "FAILED" in project.run("report", other).out
    assert other in project.run("accept", "--suite", "other").out.partition("To accept")[2]
    assert project.run("accept", "--suite", "other", "--yes").code == 0
    assert project.read("other/expected/one.out").startswith(EIGHT)
