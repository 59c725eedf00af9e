"""`make installcheck` through `compat`, with the line that docs/compat.md gives."""

import os
import re
import shlex
import sys
from pathlib import Path

from tests.support.compat import pointing_at
from tests.support.extension import copy_probe, make
from tests.support.postgres import private_server

PAGE = Path(__file__).parents[2] / "docs/compat.md"


def test_pgxs_runs_its_tests_through_compat(project, bindir, monkeypatch):
    line = re.search(r"(?m)^make installcheck '.*", PAGE.read_text())[0]
    copy_probe(project.root)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # The server loads it from the build folder, so that no installation is changed.
    with private_server(extension_dir=(project.root,)) as server:
        for name, value in pointing_at(server).items():
            monkeypatch.setenv(name, value)
        passed = make(project.root, bindir, *shlex.split(line)[1:])
        assert passed.returncode == 0, passed.stdout + passed.stderr
        assert project.report()["command"] == "compat"
        assert project.report()["endpoint"]["database"] == "contrib_regression"

        project.write(
            {"expected/probe.out": project.read("expected/probe.out").replace("42", "43")}
        )
        failed = make(project.root, bindir, *shlex.split(line)[1:])
    assert failed.returncode and "not ok 1     - probe" in failed.stdout
    assert "- 43\n+ 42\n" in project.read("regression.diffs")
