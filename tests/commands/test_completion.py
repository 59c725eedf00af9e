"""What a shell is offered."""

import pytest
from click.shell_completion import ShellComplete

from pgregress.cli import main
from tests.support.campaigns import CAMPAIGN, goldens


@pytest.fixture
def offered(project, monkeypatch):
    monkeypatch.chdir(project.root)

    def complete(line):
        *words, typed = line.split(" ")
        shell = ShellComplete(main, {}, "pgregress", "_PGREGRESS_COMPLETE")
        return [item.value for item in shell.get_completions(words, typed)]

    return complete


@pytest.mark.parametrize(
    "command", ["run x", "accept", "admit", "show", "compare", "reduce", "compat"]
)
def test_every_command_that_takes_a_test_knows_the_names(project, offered, command):
    project.write(goldens("join", "jsonb", "text"))
    assert offered(f"{command} j") == ["join", "jsonb"]


def test_names_follow_the_flags(project, offered):
    project.write({f"other/{path}": text for path, text in goldens("away").items()})
    project.write({"schedules/pg.yaml": "upstream: {tag: REL_18_3}\nfiles: {int4: strict}\n"})
    assert offered("run --suite other ") == ["away"]
    assert offered("run -c pg ") == ["int4"]
    assert offered("gate -c ") == ["bundled", "pg", "postgres-18"]
    assert not (project.root / ".internal").exists()


def test_commands_that_read_a_run_offer_its_tests(project, offered, dsn):
    project.write(goldens("join", "jsonb"))
    assert project.run("run", "--dsn", dsn, "join").code == 0
    assert offered("show j") == ["join"]


def test_a_broken_campaign_offers_nothing_and_raises_nothing(project, offered):
    project.write({CAMPAIGN: "files: [unclosed"})
    assert offered("run ") == []
