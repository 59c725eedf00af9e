"""The tests' own C extension, in probe/. Building it needs make and a C compiler."""

import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).with_name("probe")


def make(folder, bindir, *arguments):
    # conda-forge's PGXS names the compiler that built the server, and its flags.
    command = ["make", f"PG_CONFIG={bindir / 'pg_config'}", "CC=cc", "CFLAGS=-g -fPIC", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def build_probe(folder, bindir):
    """Makes `folder` a PGXS build folder with a suite in it, built and not installed."""
    shutil.copytree(SOURCE, folder, dirs_exist_ok=True)
    built = make(folder, bindir)
    assert built.returncode == 0, built.stdout + built.stderr
