"""This module reads what `make -n installcheck` would do."""

import os
import re

from msgspec import Struct

from pgregress.host.make import NOT_PASSED_ON, Make, last_words
from pgregress.host.processes import run_briefly
from pgregress.model.errors import harness_error

# make reads these after the Makefile. The second is expanded with the recipe that runs the tests.
_QUESTIONS = """
$(info pgregress-tap $(TAP_TESTS))
installcheck: EXTRA_REGRESS_OPTS += $(info pgregress-needs $^ $| $(DATA_built))
pgregress-env: ; +@env | sed 's/^/pgregress-env /'
"""
# A Makefile sets NO_INSTALLCHECK if its tests need server settings, and we can give them those.
_VARIABLES = ("NO_INSTALLCHECK=", "prove_installcheck=")
_WORD = r"""(?>[^\s;&|<>'"`\\()]|\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|\([^()]*\))++"""
_DRIVER = re.compile(
    rf"(?:^|[;&|(])\s*(?:env\s+)?((?>\w+=(?:{_WORD})?\s+)*+)"
    r"(?:[^\s;&|(]*/)?(pg_regress|pg_isolation_regress|pgregress\s+compat)['\"]?(?!\S)"
    rf"((?:\s+(?![0-9]>){_WORD})*)"
)
_SUB_MAKE = re.compile(r"\S*make\[[0-9]+\]: (Entering|Leaving) directory .(.*).")
_CHATTER = re.compile(r"\S*make(?:\[[0-9]+\])?: |\S+:[0-9]+: |\s*(?:echo\b[^;&|]*|#.*|true)?$")
_OF_PGXS = ("submake", "submake-generated-headers")  # Outside PostgreSQL's tree these do nothing.
_SET_BY_THE_SHELL = ("_", "SHLVL", "PWD", "OLDPWD")
_PATIENCE = 120  # Seconds.


class DriverCommand(Struct):
    """A DriverCommand is one run of pg_regress or pg_isolation_regress."""

    words: list[str]  # As `compat` takes them.
    env: dict[str, str]  # The variables that are set before the program's name.


class DryRun(Struct):
    commands: list[DriverCommand] = []
    prerequisites: list[str] = []  # What is made before the tests run.
    exported: dict[str, str] = {}
    left_out: list[str] = []  # What else it would run.


def dry_run(make: Make) -> DryRun:
    goals = "-n", "installcheck", "pgregress-env"
    done = make.attempt(*_VARIABLES, *goals, rules=_QUESTIONS, timeout=_PATIENCE)
    if done.returncode:
        cause = f"`make -n installcheck` failed for PostgreSQL {make.installation.version}:"
        raise harness_error(cause + last_words(done), file=make.makefile)
    found, others = DryRun(), list[str]()
    folders, given = [make.makefile.parent.resolve()], make.env
    ours = {*_SET_BY_THE_SHELL, *make.variables, *(each.rstrip("=") for each in _VARIABLES)}
    for line in os.fsdecode(done.stdout).replace("\\\n", "").splitlines():
        mark, _, rest = line.partition(" ")
        if mark == "pgregress-env":
            name, equals, value = rest.partition("=")
            is_new = name not in given or given[name].partition("\n")[0] != value
            if equals and is_new and not (name in ours or NOT_PASSED_ON(name)):
                found.exported[name] = value
        elif mark in ("pgregress-tap", "pgregress-needs"):
            others.clear()  # So far make has only read the Makefile, or made prerequisites.
            if mark == "pgregress-needs":
                found.prerequisites += (each for each in rest.split() if each not in _OF_PGXS)
            elif rest.strip():
                found.left_out.append("the TAP_TESTS in t/")
        elif sub_make := _SUB_MAKE.fullmatch(line):
            if sub_make[1] == "Entering":
                folders.append(folders[0] / sub_make[2])
            elif len(folders) > 1:
                folders.pop()
        elif drivers := _DRIVER.findall(line):
            if folders[-1] == folders[0] and not re.search(r"(?:^|[;&(])\s*cd\s", line):
                found.commands += (_command(make, *each) for each in drivers)
            else:
                found.left_out.append(f"the tests of another folder, `{_short(drivers[0][2])}`")
        elif not (_CHATTER.match(line) or "pgregress-env" in line):
            others.append(line)
    found.left_out += (f"`{_short(line)}`" for line in others[:3])
    return found


def _command(make: Make, assignments: str, program: str, arguments: str) -> DriverCommand:
    def words(text: str) -> list[str]:
        """Split and expand words as the recipe's own shell would."""
        script = f"printf '%s\\0' - {text}"
        shell = run_briefly(["/bin/sh", "-c", script], cwd=make.makefile.parent, env=make.env)
        return os.fsdecode(shell.stdout).split("\0")[1:-1]

    given = words(arguments)
    env = dict(word.partition("=")[::2] for word in (assignments and words(assignments)))
    env = {name: value for name, value in env.items() if not NOT_PASSED_ON(name)}
    return DriverCommand(["--isolation", *given] if "isolation" in program else given, env)


def _short(command: str) -> str:
    text = " ".join(command.split())
    return text if len(text) <= 70 else f"{text[:30]} ... {text[-35:]}"
