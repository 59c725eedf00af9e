"""Small suites and upstream releases, and ways to look at them with no new process."""

import os
import subprocess
import tarfile

import pytest

from pgregress.model.errors import HarnessError
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.suite.checks import all_problems
from pgregress.suite.loader import open_suite
from pgregress.suite.planning import plan_run
from pgregress.workflows.rebase import RebaseOptions, rebase

CAMPAIGN = "schedules/default.yaml"
LOCK = "schedules/default.lock"
REGRESS = "src/test/regress"


def answer(sql, value):
    """What psql prints for a query with one column, n, and one row with a digit."""
    return f"{sql}\n n \n---\n {value}\n(1 row)\n\n"


def golden(name, *lines):
    """A test's two files. A digit selects itself; (sql, digit) is a query with that expected
    answer; text is a line that prints nothing."""
    pairs = [(f"SELECT {each} AS n;", each) if isinstance(each, int) else each for each in lines]
    sql = "".join(f"{each if isinstance(each, str) else each[0]}\n" for each in pairs)
    out = "".join(f"{each}\n" if isinstance(each, str) else answer(*each) for each in pairs if each)
    return {f"sql/{name}.sql": sql, f"expected/{name}.out": out}


def goldens(*names):
    return {path: text for name in names for path, text in golden(name, 1).items()}


def plan(project, *tests, **choices):
    return plan_run(Selection(tests=tests, cwd=project.root, **choices), Progress())


def order(project, *tests, **choices):
    """Groups as "a b | c"."""
    groups = plan(project, *tests, **choices).groups
    return " | ".join(" ".join(test.name for test in group) for group in groups)


def opened(project, **choices):
    return open_suite(Selection(cwd=project.root, **choices), Progress())


def problems(project, **choices):
    """What `check` finds, as "LINE: cause; fix"."""
    try:
        found = all_problems(opened(project, **choices))
    except HarnessError as error:
        found = error.problems
    return [f"{each.line}: {each.cause}; {each.fix}" for each in found]


def rebased(project, **wishes):
    return rebase(Selection(cwd=project.root), RebaseOptions(**wishes), Progress())


def refusal(function, *arguments, **keywords):
    with pytest.raises(HarnessError) as caught:
        function(*arguments, **keywords)
    return str(caught.value)


def checkout(folder, files, path=REGRESS):
    """A source tree with these regression files, and one file that is none."""
    tree = {f"{path}/{name}": text for name, text in files.items()} | {"src/main.c": "int x;"}
    for name, text in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def tarball(folder, files, path=REGRESS):
    tree = checkout(folder / "postgresql-1.0", files, path)
    with tarfile.open(folder / "release.tar.bz2", "w:bz2") as archive:
        archive.add(tree, tree.name)
    return folder / "release.tar.bz2"


def git(folder, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    who = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    env |= {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *who, *arguments], cwd=folder, env=env, check=True, capture_output=True)


def repository(folder, releases):
    """One commit for each tag, holding just its files."""
    folder.mkdir()
    git(folder, "init")
    for tag, files in releases.items():
        git(folder, "rm", "-r", "--ignore-unmatch", ".")
        checkout(folder, files)
        git(folder, "add", ".")
        git(folder, "commit", "-m", tag)
        git(folder, "tag", tag)
    return folder


def silent(name, sql):
    """A test that prints only itself."""
    return {f"sql/{name}.sql": sql, f"expected/{name}.out": sql}


LISTS_TABLES = "SELECT count(*) AS n FROM pg_tables WHERE schemaname = 'public';"
UNTIDY = (
    golden("a", 1) | golden("b", "CREATE TABLE left_over ();") | golden("tidy", (LISTS_TABLES, 0))
)


def ran(project):
    return [(file["name"], file["passed"]) for file in project.report()["files"]]
