"""This module follows a page of docs/guides/ as its reader would.

A block after "Save this as `FILE`" or "Add this to `FILE`" goes into that file. In a console block,
each line that starts with "$ " is run, and the lines below it are some of what it must print.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from tests.support.campaigns import git

GUIDES = Path(__file__).parents[2] / "docs/guides"
WORKFLOW = ".github/workflows/sql.yml"

_FILE = re.compile(r"(save this as|add this to)\s+`([^`]+)`", re.IGNORECASE)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def follow(name, project, replacements=None, env=None, is_checked=lambda line: True):
    """Follow a guide in the project, and then run its workflow in a clone of what it committed.

    `replacements` fill in the page's placeholders. `is_checked` picks the lines of output to find.
    """
    text = (GUIDES / name).read_text()
    for old, new in (replacements or {}).items():
        assert old in text
        text = text.replace(old, new)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    base = project.environment({"PATH": path, "COLUMNS": "100", **(env or {})})
    base = {key: value for key, value in base.items() if key not in ("GIT_DIR", "GIT_INDEX_FILE")}
    git(project.root, "init")
    shell, paragraph = dict(base), ""
    for token in MarkdownIt().parse(text):
        if token.type == "inline":
            paragraph = token.content
        elif token.type == "fence" and token.info == "console":
            for command, shown in _COMMAND.findall(token.content):
                lines = [line for line in shown.splitlines() if is_checked(line)]
                _type(command, lines, project.root, shell)
        elif token.type == "fence" and (file := _FILE.search(paragraph)):
            before = project.read(file[2]) if file[1].lower() == "add this to" else ""
            project.write({file[2]: before + token.content})
    _run_workflow(project.root, base)


def _type(command, shown, folder, env):
    if command.startswith("export "):
        name, _, value = command.removeprefix("export ").partition("=")
        env[name] = value
        return
    done = subprocess.run(
        command, shell=True, cwd=folder, env=env, input="", capture_output=True, text=True
    )
    report = f"$ {command}\n{done.stdout}{done.stderr}"
    assert done.returncode == any(line.startswith("FAILED") for line in shown), report
    printed = [line.split() for line in done.stdout.splitlines()]
    assert [line for line in shown if line.split() not in printed] == [], report


def _run_workflow(root, env):
    git(root, "commit", "-m", "Add SQL tests")
    clone = root.with_name("clone")
    git(root, "clone", ".", clone)
    (job,) = yaml.safe_load((clone / WORKFLOW).read_text())["jobs"].values()
    install, *commands = (step["run"] for step in job["steps"] if "run" in step)
    assert install.startswith("pipx install") and commands[-1].startswith("pgregress gate")
    for command in commands:
        _type(command, [], clone, env | job.get("env", {}) | {"GITHUB_ACTIONS": "true"})
