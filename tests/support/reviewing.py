"""A project whose commands run in this process, which is many times quicker."""

import signal

import pytest
from click.testing import CliRunner

from pgregress.cli import main
from pgregress.wire.dsn import format_dsn
from tests.support.campaigns import golden
from tests.support.project import Project, Result

OUT = "expected/t.out"


def wrong(digit, expected=0):
    """For `golden`: a query whose expected answer is not the one it gets."""
    return f"SELECT {digit} AS n;", expected


def text(*lines):
    return golden("t", *lines)[OUT]


THREE = golden("t", wrong(1), wrong(2), wrong(3))


class Desk(Project):
    dsn = ""

    def command(self, *args):
        done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        return Result(done.exit_code, done.stdout_bytes.decode(), done.stderr)

    def test(self, *args):
        return self.command("run", "--dsn", self.dsn, "--use-existing", *args)

    def accept(self, *args):
        return self.command("accept", *args)

    def tested(self, *files):
        """Writes the files and runs all tests."""
        for each in files:
            self.write(each)
        result = self.test()
        assert result.code != 2, result.text
        return self

    def snapshot(self):
        """The user's files."""
        paths = (path for path in self.root.rglob("*") if ".internal" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def desk(project, conninfo, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    desk = Desk(project.root)
    desk.conninfo, desk.dsn = conninfo, format_dsn(conninfo)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    yield desk
    for number, handler in handlers.items():
        signal.signal(number, handler)
