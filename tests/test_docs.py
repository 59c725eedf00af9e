"""The manual's links lead somewhere, it has every name, and its guides work."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from msgspec import Struct

from pgregress.cli import COMMANDS, main
from pgregress.model import report
from pgregress.model.options import option_rows
from pgregress.suite.fetch import POSTGRES_REPOSITORY
from pgregress.suite.upstream import SUITES
from tests.support.campaigns import repository, silent
from tests.support.guides import follow
from tests.support.project import ONE_OUT, ONE_SQL

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    found = tokens(page)
    titles = (found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [each.attrs["href"] for each in inline if each.type == "link_open"]


def names_in(page):
    return set(re.findall(r"`([\w-]+)`", (ROOT / "docs" / page).read_text()))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    for link in (each for each in links(page) if "://" not in each):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_flag_is_in_the_manual():
    words = set(re.findall(r"-[\w-]+", " ".join(page.read_text() for page in PAGES)))
    commands = (main.get_command(None, name) for name in COMMANDS)
    flags = [each.opts for command in commands for each in command.params if each.opts[0][0] == "-"]
    assert [names for names in flags if words.isdisjoint(names)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {ROOT / link for link in links(ROOT / "README.md")}


def test_every_option_is_listed_as_a_key_and_as_a_keyword():
    assert {row.key for row in option_rows() if row.key} - names_in("campaigns.md") == set()
    assert {row.name for row in option_rows()} - names_in("python.md") == set()


def test_every_field_of_a_report_is_listed():
    own = (each for each in Struct.__subclasses__() if each.__module__ == report.__name__)
    names = {name for each in own for name in each.__struct_fields__}
    assert "exit_code" in names
    assert names - names_in("report-json.md") == set()


def test_the_application_guide_ends_in_a_passing_job(project):
    follow("application.md", project)


def test_the_engine_guide_ends_in_a_passing_job(project, dsn, tmp_path):
    """Three small tests stand in for PostgreSQL's, so the page's figures are not checked."""
    files = {
        SUITES["script"].schedule: "test: test_setup\ntest: boolean int4\n",
        **silent("test_setup", "CREATE TABLE t (n int);\n"),
        "sql/boolean.sql": ONE_SQL,
        "expected/boolean.out": ONE_OUT,
        "sql/int4.sql": f"{ONE_SQL}SELECT absent();\n",
        "expected/int4.out": f"{ONE_OUT}SELECT absent();\n",
    }
    upstream = repository(tmp_path / "postgres", {"REL_18_3": files})
    redirect = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{upstream.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": POSTGRES_REPOSITORY,
    }
    project.write({"start-engine.sh": "true\n"})
    address = {"postgresql://postgres@127.0.0.1:5433/postgres": dsn}
    follow("engine.md", project, address, redirect, lambda line: not re.search(r"\d", line))
    assert "admitted: 1\n" in project.read("schedules/default.yaml")
