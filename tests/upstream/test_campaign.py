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


def test_its_gate_is_green_on_a_stock_server_and_the_same_with_independent_tests(fetched):
    verdicts = []
    for flags in ([], ["--independent"]):
        result = fetched.run("gate", *BUILT_IN, *flags)
        assert result.code == 0, result.text
        files = fetched.report()["files"]
        assert sum(file["matched"] for file in files) > 40_000
        verdicts.append(
            {file["name"]: fetched.verdicts(file["name"]) for file in files if file["differences"]}
        )
    assert verdicts[0] == verdicts[1]
