"""Generated scripts are split and expanded as the real psql does it."""

import random

import pytest

from tests.support.psql_scripts import both_ways

SQL_TOKENS = r"""
; ; ; ; ; ; ( ) ( ) ' ' '' " "" $$ $a$ $1 $ a$ $é$ E' e' U&' u&" B' x' N' \' \\' /* */ /*/ -- - /
* & . 1 1e 1.e 1e+ 0x1 1_0 1.. :: := : :v :'v' :"v" :{?v} :{? :open :semi :cmd :self :none :'none'
:'v \; \: \g \r \p \echo \\ \nope a é begin end case atomic create function procedure or replace
"""
ARGUMENT_TOKENS = r"""
' ' '' " "" \\ \n \t \101 \x4g \7777 \y :v :'v' :"v" :{?v} :{?none} :none :'none' :'v :open :cmd
:: : ; -n a é | --
"""
SQL_PIECES = [*SQL_TOKENS.split(), *"\n" * 10, *" " * 12, *"\r\t\f\v", "create function "]
ARGUMENT_PIECES = [*ARGUMENT_TOKENS.split(), *"    \t\r"]

# The server refuses every statement at once, and psql prints each as it sent it.
PRELUDE = r"""\set ECHO queries
\set VERBOSITY sqlstate
\set v 'a''b\\c'
\set open '''('
\set semi 'x; y'
\set cmd '\\echo in :v'
\set self '+ :self'
"""


def included(texts, folder):
    """A script that reads each text as a file of its own, so that no open quote outlives it."""
    for number, text in enumerate(texts):
        (folder / f"{number}.sql").write_bytes(text)
    return b"".join(b"\\i ../%d.sql\n" % number for number in range(len(texts)))


def generated(pieces, seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(pieces, k=chance.randint(1, 30))) for _ in range(count)]


@pytest.mark.parametrize(
    ("setting", "codec"),
    [
        ("standard_conforming_strings = on", "utf-8"),
        ("standard_conforming_strings = off", "utf-8"),
        ("client_encoding = sjis", "shift_jis"),
    ],
)
def test_statements(setting, codec, bindir, conninfo, regress_env, tmp_path):
    # The second byte of this character is a backslash in Shift JIS.
    texts = [text.replace("é", "表").encode(codec) for text in generated(SQL_PIECES, setting, 700)]
    script = f"SET {setting};\n{PRELUDE}".encode() + included(texts, tmp_path)
    theirs, ours = both_ways(script, bindir, conninfo, regress_env, tmp_path)
    assert ours == theirs
    assert len(ours) > 2 * len(texts)


def test_arguments(bindir, conninfo, regress_env, tmp_path):
    lines = generated(ARGUMENT_PIECES, 1, 700)
    texts = [f"\\set got {line}\n\\echo [:got]\n\\echo {line}\n".encode() for line in lines]
    script = PRELUDE.encode() + included(texts, tmp_path)
    theirs, ours = both_ways(script, bindir, conninfo, regress_env, tmp_path)
    assert ours == theirs
    assert len(ours) > 2 * len(texts)
