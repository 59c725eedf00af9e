"""A user's project in a temporary folder, driven through the real command line."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ONE_SQL = "SELECT 7 AS n;\n"
ONE_OUT = "SELECT 7 AS n;\n n \n---\n 7\n(1 row)\n\n"
ONE = {"sql/one.sql": ONE_SQL, "expected/one.out": ONE_OUT}

COMMAND = [sys.executable, "-m", "pgregress"]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


@dataclass
class Project:
    root: Path

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def environment(self, env=None):
        """The caller's, less what would send a run elsewhere or change how it prints."""
        # With tox's variable, every inner pytest session would share one cache folder.
        ours = ("PGREGRESS_DSN", "GITHUB_", "TOX_ENV_DIR")
        return {k: v for k, v in os.environ.items() if not k.startswith(ours)} | (env or {})

    def run(self, *args, env=None):
        done = subprocess.run(
            [*COMMAND, *map(str, args)],
            cwd=self.root,
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=300,
        )
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert "Traceback (most recent call last)" not in result.err, result.err
        return result

    def record(self, *args, env=None):
        """Runs the tests, and accepts their output as new."""
        ran = self.run("run", *args, env=env)
        assert ran.code == 1, ran.text
        accepted = self.run("accept", "--new", env=env)
        assert accepted.code == 0, accepted.text

    def pytest(self, *args, env=None):
        """A pytest session of its own, with no plugin but ours."""
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-p", "pgregress", *map(str, args)],
            cwd=self.root,
            env=self.environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **(env or {})}),
            capture_output=True,
            text=True,
            timeout=300,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    @property
    def latest(self):
        return self.root / ".internal/pg-regress/latest"

    def report(self):
        return json.loads((self.latest / "report.json").read_bytes())

    def file(self, name):
        """One file's entry in the latest report."""
        return next(file for file in self.report()["files"] if file["name"] == name)

    def verdicts(self, name):
        return {each["line"]: each["verdict"] for each in self.file(name)["differences"]}


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    return Project(root)
