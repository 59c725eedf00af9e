"""PGXS projects for tests. They need make, and the one in probe/ needs a C compiler too."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("probe")
PGXS = "PG_CONFIG = pg_config\nPGXS := $(shell $(PG_CONFIG) --pgxs)\ninclude $(PGXS)\n"


def makefile(before, after=""):
    """A Makefile with these lines before and after it includes PGXS."""
    return {"Makefile": f"{before}\n{PGXS}{after}\n"}


def make(folder, bindir, *arguments):
    command = ["make", f"PG_CONFIG={bindir / 'pg_config'}", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def copy_probe(folder):
    shutil.copytree(SOURCE, folder, dirs_exist_ok=True)


@pytest.fixture
def on_path(bindir, monkeypatch):
    """Make the tests' usual version the default installation."""
    monkeypatch.setenv("PATH", str(bindir), prepend=os.pathsep)
