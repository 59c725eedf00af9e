"""A server-side COPY of a file that only the client can read."""

import pytest

from tests.support.client import transcript_of
from tests.support.wire_endpoint import done, error, scripted_endpoint

FILES = {
    "": b"1\tplain\n2\t\\N\n3\ta\\tb\\\\c\\101\\x42 it's\n4\t\n\\.\n",
    "WITH DELIMITER AS '|' NULL 'nil'": b"1|nil\r\n2|a\\|b\r\n",
    "(FORMAT csv, HEADER true)": b'n,s\n1,\n2,""\n3,"a,""b""\nc"d\n4,last',
    "CSV DELIMITER E'\\t'": b"1\ta,b\n2\t",
    "(FORMAT csv, QUOTE '~')": b"1,~a,b~\n",
    "CSV QUOTE '''' ESCAPE '#'": b"1,'a#'b##,#c'\n",
    "(FORMAT csv, FORCE_NULL (s))": b'1,""\n',
}


@pytest.mark.parametrize("inserts", [False, True])
def test_the_output_is_that_of_a_plain_copy(conninfo, regress_env, real_psql, tmp_path, inserts):
    ours = theirs = (
        b"\\set QUIET off\n\\set ECHO none\n\\pset null NULL\n"
        b"CREATE TEMP TABLE t (n int, s text);\n"
    )
    for number, (options, data) in enumerate(FILES.items()):
        (path := tmp_path / f"it's {number}").write_bytes(data)
        name = str(path).replace("'", "''")
        ours += f"COPY t (n, s) FROM '{name}' {options};\n\\echo :ROW_COUNT\n".encode()
        theirs += f"\\copy t (n, s) FROM '{name}' {options}\n\\echo :ROW_COUNT\n".encode()
    check = b"TABLE t;\n"
    transcript = transcript_of(
        ours + check, conninfo, regress_env, client_copy_dir=tmp_path, client_copy_inserts=inserts
    )
    assert transcript.output == real_psql(theirs + check)
    assert b"(15 rows)" in transcript.output


def sent_for(script, folder, refusal, **changes):
    sent = []

    def answer(sql):
        sent.append(b" ".join(sql.split()))
        yield error(refusal) if sql.startswith(b"COPY") else done(b"INSERT 0 1")

    with scripted_endpoint(answer) as conninfo:
        return sent, transcript_of(script, conninfo, {}, client_copy_dir=folder, **changes)


@pytest.fixture
def script(tmp_path):
    (tmp_path / "t.data").write_bytes(b"1\t\\N\n")
    return b"COPY t FROM '%b/t.data';\n" % bytes(tmp_path)


def test_an_engine_with_no_copy_gets_inserts(script, tmp_path):
    sent, transcript = sent_for(script, tmp_path, b"Syntax error in SQL statement")
    assert sent == [b"COPY t FROM STDIN ;", b"INSERT INTO t VALUES ('1', NULL)"]
    assert (transcript.output, transcript.steps[0].sqlstate) == (script, None)


def test_inserts_can_be_asked_for(script, tmp_path):
    sent, _ = sent_for(script, tmp_path, b"fatal", client_copy_inserts=True)
    assert sent == [b"INSERT INTO t VALUES ('1', NULL)"]


def test_inserts_cover_inline_data_and_the_backslash_command(script, tmp_path):
    script = b"COPY t (n) FROM stdin;\n1\n\\.\n\\copy t from stdin csv\n2,\n\\.\n"
    script += b"\\copy t from '%b/t.data'\n" % bytes(tmp_path)
    script += b"COPY meant_to_fail FROM stdin;\nSELECT 1;\nCOPY empty FROM stdin;\n\\.\n"
    assert sent_for(script, tmp_path, b"refused", client_copy_inserts=True)[0] == [
        b"INSERT INTO t (n) VALUES ('1')",
        b"INSERT INTO t VALUES ('2', NULL)",
        b"INSERT INTO t VALUES ('1', NULL)",
        b"COPY meant_to_fail FROM stdin;",
        b"SELECT 1;",
        b"SELECT 1 FROM empty WHERE false",
    ]


def test_another_refusal_stands(script, tmp_path):
    sent, transcript = sent_for(script, tmp_path, b"no such table")
    assert (len(sent), transcript.output) == (1, script + b"ERROR:  no such table\n")


def test_a_file_outside_the_folder_is_left_to_the_server(script, tmp_path):
    (tmp_path / "suite").mkdir()
    script = script.replace(b"/t.data", b"/suite/../t.data")
    sent, _ = sent_for(script, tmp_path / "suite", b"denied")
    assert sent == [b" ".join(script.split())]
