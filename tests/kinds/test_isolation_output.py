"""Specs print what the real isolationtester prints."""

from random import Random

import pytest

from pgregress.kinds.isolation.spec_table import SpecTable, tables_and_text
from tests.support.specs import generated_spec, isolationtester

LOCKS = """
session a
step hold { SELECT pg_advisory_lock(1) }
step free { SELECT pg_advisory_unlock_all() }
session b
step want { SELECT pg_advisory_xact_lock(1) }
step idle {}
session c
step talk { DO $$ BEGIN RAISE NOTICE 'one'; RAISE NOTICE 'two' USING DETAIL = 'd'; END $$ }
step rest {}
"""
SPECS = {
    "generated": "session a step a1 {} session b step b1 {} step b2 {} session c step c1 {}",
    "names": '''
        session "a ""b""" step "step" { SHOW application_name } step é$1 {} step Z {} step y {}
        session a_name_so_long_that_the_server_must_cut_the_application_name step "x y" {}
        permutation "step" "x y" # A comment.
          é$1 permutation "x y"''',
    "spaces": "session a step s {\t SELECT 1 \n \f} step t {\n}",
    "markers": LOCKS
    + """
        permutation hold want rest(want) free
        permutation idle(talk notices 2) talk rest
        permutation talk(*) idle(talk notices 0, *) free
        permutation idle(rest, *) rest(*) rest free
        permutation free(idle, *) idle(rest, *) rest(*)
        permutation rest(*) idle(rest) free(idle) free""",
    "blocks": """
        setup { SELECT 1 AS unseen; SHOW application_name }
        setup { DO $$ BEGIN RAISE NOTICE 'unseen'; END $$ }
        teardown { SELECT nothing }
        session a
        setup { DO $$ BEGIN RAISE NOTICE 'seen'; END $$; SELECT 2 AS seen }
        step s { SELECT; SELECT 1 AS n; SELECT 1 / (2 - n) FROM generate_series(1, 300) n }
        teardown { DO $$ BEGIN RAISE 'with a context' USING HINT = 'and a hint'; END $$ }
        permutation s
        permutation s s""",
    "notifications": """
        session a setup { LISTEN c } step own { NOTIFY c, 'own' } teardown { UNLISTEN * }
        session b step other { NOTIFY c }
        permutation other own""",
    "leaves": """
        session a step quit { SELECT pg_terminate_backend(pg_backend_pid()) } teardown { SELECT 1 }
        session b step stay { SELECT 1 }
        permutation quit stay""",
    "timer": """
        session a setup { BEGIN } step hold { SELECT pg_advisory_xact_lock(1) } teardown { END }
        session b step want { SET lock_timeout = 20; SELECT pg_advisory_xact_lock(1) }
        permutation hold want(*)""",
}


@pytest.fixture
def assert_parity(desk, conninfo, regress_env):
    def check(specs):
        expected = {n: isolationtester(s, n, conninfo, regress_env) for n, s in specs.items()}
        desk.write({f"specs/{name}.spec": spec for name, spec in specs.items()})
        desk.write({f"expected/{name}.out": output for name, output in expected.items()})
        result = desk.test()
        assert result.code == 0, result.text
        assert {n: (desk.latest / f"results/{n}.out").read_bytes() for n in specs} == expected
        return b"".join(expected.values())

    return check


def test_the_whole_format(assert_parity):
    output = assert_parity(SPECS)
    for text in (b"unused step", b"teardown failed", b'NOTIFY "c"', b"FATAL", b"will be truncated"):
        assert text in output


def test_generated_specs(assert_parity):
    output = assert_parity({f"seed{seed}": generated_spec(Random(seed)) for seed in range(5)})
    assert output.count(b"<... completed>") > 40


def test_a_table_is_read_back_from_its_text():
    random, cells = Random(1), [b"", b" ", b"1", b"-2", b"a ", b" a", b"a|b", b"a\nb", "é".encode()]
    for _ in range(500):
        width = random.randint(1, 3)
        rows = [random.choices(cells, k=width) for _ in range(random.randint(0, 3))]
        text = SpecTable([b"name"] * width, rows).printed()
        before, table, after = tables_and_text(b"before\n" + text + b"after\n")
        assert (before, table.printed(), after) == (b"before\n", text, b"after\n")
