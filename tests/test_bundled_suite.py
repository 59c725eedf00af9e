"""The bundled suite's expected files are what the real pg_regress gets."""

from pathlib import Path

import pytest

from tests.support.pg_regress import Suite, differences, pg_regress_results
from tests.support.postgres import VERSION

ROOT = Path(__file__).parent.parent
NAMES = sorted(path.stem for path in ROOT.glob("sql/*.sql"))


@pytest.mark.parametrize("rounds", [1, 2], ids=["fresh database", "used database"])
def test_pg_regress_passes_every_file(rounds, tmp_path):
    schedule = tmp_path / "schedule"
    schedule.write_text("".join(f"test: {name}\n" for name in NAMES) * rounds)
    expected = {name: (ROOT / f"expected/{name}.out").read_bytes() for name in NAMES}

    results = pg_regress_results(Suite(ROOT, schedule), VERSION)

    assert {"jsonb", "expressions"} <= results.keys()
    assert differences(expected, results) == {}


def test_pg_isolation_regress_passes_every_spec(tmp_path):
    names = [path.stem for path in ROOT.glob("specs/*.spec")]
    (tmp_path / "schedule").write_text("".join(f"test: {name}\n" for name in names))
    expected = {name: (ROOT / f"expected/{name}.out").read_bytes() for name in names}

    results = pg_regress_results(Suite(ROOT, tmp_path / "schedule", is_isolation=True), VERSION)

    assert "write_skew" in results
    assert differences(expected, results) == {}
