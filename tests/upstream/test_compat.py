"""PostgreSQL's contrib suites pass through `compat`."""

import shutil

import pytest

from tests.support.pg_regress import Suite
from tests.upstream.test_parity import CONTRIB


@pytest.mark.parametrize("name", CONTRIB)
def test_a_contrib_suite(checkout, project, bindir, name):
    # Some read data/ from the working directory, where a run also leaves its files.
    shutil.copytree(checkout / "contrib" / name, project.root, dirs_exist_ok=True)
    project.root.chmod(0o755)
    suite = Suite(project.root, project.root / "schedule")
    flags = [f"--temp-config={file}" for file in suite.config_files]
    flags += ["--temp-instance=tmp_check", f"--bindir={bindir}", "--dbname=contrib_regression"]
    result = project.run("compat", *flags, "--schedule=schedule", env={"LANG": "C.UTF-8"})
    assert result.code == 0, result.text
    assert result.out.endswith(f"# All {len(suite.tests)} tests passed.\n")
