"""pg_regress and `compat`, given the same words and files in the same folder."""

import re
import shutil
import subprocess
from dataclasses import dataclass

from tests.support.pg_regress import pg_regress_program
from tests.support.postgres import VERSION, bindir_of
from tests.support.project import COMMAND

COMPAT = [*COMMAND, "compat"]


def pg_regress():
    return [pg_regress_program(VERSION)]


def pointing_at(server):
    return {f"PG{key.upper()}": server.conninfo[key] for key in ("host", "port", "user")}


@dataclass
class Outcome:
    code: int
    out: list[str]
    err: list[str]
    files: dict[str, object]


def outcome(program, project, *words, env, outputdir=".", **how):
    """What a driver printed and left, less what varies from one run to the next."""
    output = project.root / outputdir
    for left in ("results", "log"):
        shutil.rmtree(output / left, ignore_errors=True)
    done = subprocess.run(
        [*program, f"--bindir={bindir_of(VERSION)}", *words],
        cwd=project.root,
        env=project.environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        **how,
    )
    files = {f"results/{each.name}": each.read_bytes() for each in output.glob("results/*.out")}
    files |= {each.name: _steady(each.read_text()) for each in output.glob("regression.*")}
    # The shell words its own complaint about a missing script.
    err = [line for line in _steady(done.stderr) if line.startswith("#")]
    return Outcome(done.returncode, _steady(done.stdout), err, files)


def _steady(text):
    text = re.sub(r"(?m) *[0-9]+(?= ms$)", lambda time: "N".rjust(len(time[0])), text)
    text = re.sub(r"(?m)^([-+]{3} .*\t)[-0-9]{10} [:.0-9]{18} [-+][0-9]{4}$", r"\1TIME", text)
    text = re.sub(r"port [0-9]+ with PID [0-9]+", "port N with PID N", text)
    text = re.sub(r"(?m)(?<=\):  ).*", lambda names: " ".join(sorted(names[0].split())), text)
    return text.splitlines()
