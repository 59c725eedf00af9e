"""The built-in campaign over PostgreSQL's own suite."""

import json

import pytest

BUILT_IN = "-c", "postgres-18"


@pytest.fixture
def fetched(project, checkout):
    result = project.run("setup", *BUILT_IN, "--from", checkout)
    assert (result.code, "verified" in result.out) == (0, True), result.text
    return project


def test_it_is_valid_and_covers_what_applications_use(fetched):
    assert fetched.run("check", *BUILT_IN).code == 0
    status = json.loads(fetched.run("status", *BUILT_IN, "--json").out)
    assert status["in_scope"]["files"] >= 150
    assert status["gaps"] == []


def test_files_run_by_name_with_their_prerequisites(fetched):
    result = fetched.run("run", *BUILT_IN, "jsonb", "expressions", "int4")
    assert result.code == 0, result.text
    names = [file["name"] for file in fetched.report()["files"]]
    assert names == ["test_setup", "int4", "expressions", "jsonb"]


def test_its_gate_is_green_on_a_stock_server(fetched):
    result = fetched.run("gate", *BUILT_IN)
    assert result.code == 0, result.text
    assert sum(file["matched"] for file in fetched.report()["files"]) > 40_000
