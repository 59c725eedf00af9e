"""A database with one of everything, and scripts that describe it, for real psql and for ours."""

import os
import random
import re
import string
import subprocess
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from pgregress.psql.versions import parse_version
from pgregress.wire.dsn import format_dsn
from tests.support.client import VARIABLES, transcript_of
from tests.support.postgres import bindir_of, private_server, query

HERE = Path(__file__).parent
ENVIRONMENT = {"PGAPPNAME": "describe", "PATH": os.environ["PATH"]}

LISTINGS = """da dA dAc dAf dAo dAp db dc dconfig dC dd dD ddp des det deu dew df dF dFd dFp dFt dg
    di dE dl dL dm dn do dO dp dP drds drg dRp dRs ds dt dT du dv dx dX dy l lo_list z""".split()  # noqa: SIM905


def _unaligned(lines):
    return "\n".join([r"\pset format unaligned", r"\pset null (null)", *lines, ""]).encode()


def _listings():
    endings = ("", "+", "S", "x none", "+ *.*", " *", " zoo.aviary.*", " a.b", " a.b.c", " a.b.c.d")
    lines = [f"\\{name}{ending}" for name, ending in product(LISTINGS, endings)]
    # The other databases and tablespaces grow while they are looked at.
    steady = {r"\l+": r"\l+ template0", r"\db+": r"\db+ zoo*"}
    return _unaligned(steady.get(line, line) for line in lines)


def _names():
    """Every short name, known or not, with more arguments than most commands take."""
    letters = string.ascii_letters + "+"
    names = [f"d{second}{third}" for second in ["", *"AcdeFfPRrSt+"] for third in letters]
    stems = ("l", "list", "lo_list", "z", "sf", "sv", "drds", "dconfig", "dconf")
    names += map("".join, product(stems, ["", *"+xSq"], ["", *"+xS"]))
    return _unaligned(rf"\{name} loan two three \\ \echo next" for name in names)


def _random_patterns():
    pieces = [*'"""..**?$|()[]\\+{}^ -', "[]", '""', "bat", "BAT", "zoo", "public", "int", "é", "'"]
    chance = random.Random(1)
    lines = [r"\set QUIET off"]
    for _ in range(400):
        pattern = "".join(chance.choices(pieces, k=chance.randint(1, 5)))
        quoted = pattern.replace("\\", "\\\\").replace("'", "''")
        lines.append(f"\\{chance.choice(['dt', 'dT', 'dL', 'do', 'ddp', 'df feed'])} '{quoted}'")
    return _unaligned(lines)


SCRIPTS = {
    **{file.stem: file.read_bytes() for file in sorted(HERE.glob("scripts/*.sql"))},
    "listings": _listings(),
    "names": _names(),
    "random_patterns": _random_patterns(),
}


def _real_psql(version, conninfo, script, *flags):
    variables = [f"--set={name}={value}" for name, value in VARIABLES.items()]
    return subprocess.run(
        [bindir_of(version) / "psql", "-Xq", *flags, *variables, "-d", format_dsn(conninfo)],
        input=script,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=ENVIRONMENT,
        timeout=120,
    ).stdout


@contextmanager
def zoo(version):
    """The conninfo of that database, on a server of its own, as it has roles and a tablespace."""
    with private_server(bindir=bindir_of(version), dbname="shared") as server:
        # Outside the C locale it shows which collation sorts a list. Older packages lack ICU.
        locale = "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'" if server.major >= 17 else ""
        query(server.conninfo, f"CREATE DATABASE zoo TEMPLATE template0 {locale}")
        conninfo = {**server.conninfo, "dbname": "zoo"}
        complaints = _real_psql(version, conninfo, (HERE / "objects.sql").read_bytes())
        assert complaints == b""
        yield conninfo


def assert_same_as_psql(version, conninfo, script):
    banner = _real_psql(version, conninfo, b"", "--version").decode()
    psql_version = parse_version(banner.split()[2])
    ours = transcript_of(script, conninfo, ENVIRONMENT, version=psql_version).output
    theirs = _real_psql(version, conninfo, script, "--echo-all")
    ours, theirs = (re.sub(rb"temp_\d+", b"temp_N", text).split(b"\n") for text in (ours, theirs))
    assert len(theirs) > script.count(b"\n") + 1, "psql did not run the script"
    command = b""
    for our_line, their_line in zip(ours, theirs, strict=False):
        assert our_line == their_line, f"after {command!r}: {our_line!r}, not {their_line!r}"
        command = our_line if our_line.startswith(b"\\") else command
    assert len(ours) == len(theirs)
