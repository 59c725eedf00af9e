from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def checkout(request):
    """A PostgreSQL source tree. These tests fail without one."""
    given = request.config.getoption("--checkout")
    if not given or not Path(given, "src/test/regress/parallel_schedule").is_file():
        pytest.fail(f"--checkout must name a PostgreSQL checkout, not {given!r}", pytrace=False)
    return Path(given).resolve()


@pytest.fixture(scope="session")
def logic_corpus(checkout):
    """The folder beside the checkout that has sqlite/ and sqllogictest-rs/."""
    folder = checkout.parent / "sqllogictest"
    if not (folder / "sqlite/select1.test").is_file():
        pytest.fail(
            f"{folder} lacks the sqllogictest files: see docs/development.md", pytrace=False
        )
    return folder


def pytest_addoption(parser):
    parser.addoption("--checkout", metavar="DIR", help="A checkout of PostgreSQL 18.3.")
