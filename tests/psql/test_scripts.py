"""Scripts that use every command give what the real psql gives."""

import re
import subprocess
from pathlib import Path

import pytest

from pgregress.psql.commands import dispatch
from pgregress.wire.dsn import format_dsn
from tests.support.postgres import query
from tests.support.psql_scripts import SCRIPTS, both_ways


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_a_script_gives_psqls_output_and_status(path, bindir, conninfo, regress_env, tmp_path):
    theirs, ours = both_ways(path.read_bytes(), bindir, conninfo, regress_env, tmp_path)
    assert ours == theirs


@pytest.mark.parametrize(
    "script",
    [
        b"",
        b"\xef\xbb\xbfSELECT 1;\n\xef\xbb\xbfSELECT 2;\n",
        b"SELECT 1,\r\n\r\n oops;\r\n\\echo a\r\nCREATE TABLE t (n int);\r\n"
        b"COPY t FROM STDIN;\r\n1\r\n\\.\r\nTABLE t; -- a\rSELECT 2;\r\n",
        b"SELECT 1\0 hidden\n+ 2;\n",
        b"SELECT 'never closed\n\n",
        b"/* only a comment */\n\n\n",
        b"SELECT 'sent on the way out' \\q\nSELECT 2;",
        b"CREATE TABLE t (s text);\nCOPY t FROM STDIN; TABLE t;\na\n\\.",
        b"CREATE TABLE t ();\nCOPY t FROM STDIN BINARY; TABLE t;\nPGCOPY\n\xff\r\n\0"
        + bytes(10)
        + b"\xff\xff",
        b"SET client_encoding = LATIN1;\nSELECT '\xe9' AS \xe9, oops_\xe9;\nSELECT '\xe9';\n",
        b"\\set ON_ERROR_STOP on\n\\if true\n",
        b"\\set ON_ERROR_STOP on\n\\c absent\n",
        b"\\i -\nSELECT oops;\n",
        b"\\! no_such_program\n\\setenv PATH /absent\n\\echo `no_such_program`\n",
        b"\\set IGNOREEOF 0x3\n\\echo :IGNOREEOF\n\\set IGNOREEOF 08\n\\echo :IGNOREEOF\n",
        b"\\copy (SELECT 1)\vto stdout\n\\copy (SELECT 1) to\fstdout\n",
        b"BEGIN;\nSELECT 1/0;\n\\sf now\n\\errverbose\n\\dt\n\\errverbose\n",
        b"\\c colour=red\n",
        b"\\c '' '' '' ''\n\\echo :DBNAME :USER\n",
        b"\\setenv PGUSER absent\n\\c dbname=template1\n",
    ],
)
def test_odd_files_give_psqls_output(script, bindir, conninfo, regress_env, tmp_path):
    theirs, ours = both_ways(script, bindir, conninfo, regress_env, tmp_path)
    assert ours == theirs


def test_a_dump_is_restored(bindir, conninfo, regress_env, tmp_path):
    query(
        conninfo,
        """CREATE TABLE note (id serial PRIMARY KEY, body text);
        INSERT INTO note (body) VALUES (E'a\\tb\\n\\\\.'), (NULL);
        CREATE FUNCTION notes() RETURNS bigint BEGIN ATOMIC SELECT count(*) FROM note; END""",
    )
    dump = subprocess.check_output([bindir / "pg_dump", format_dsn(conninfo)])
    script = dump + b"SELECT *, public.notes() FROM public.note;\n"
    theirs, ours = both_ways(script, bindir, conninfo, regress_env, tmp_path)
    assert ours == theirs
    assert "(2 rows)" in ours
    assert not any("ERROR" in line for line in ours)


def test_the_scripts_use_every_command():
    text = "".join(path.read_text() for path in SCRIPTS)
    used = {dispatch.COMMANDS.get(name) for name in re.findall(r"\\(!|\w+)", text)}
    assert set(dispatch.COMMANDS.values()) - {dispatch.COMMANDS["edit"]} <= used


def test_the_manual_lists_every_command():
    manual = (Path(__file__).parents[2] / "docs/psql.md").read_text()
    listed = set(re.findall(r"`\\([!?]|\w+)", manual))
    assert set(dispatch.COMMANDS) <= listed
