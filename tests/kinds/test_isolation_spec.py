"""A bad spec is refused with its line, and every permutation gets lines of its own."""

import pytest

from pgregress.kinds.isolation.spec import parse_spec
from pgregress.model.errors import HarnessError

TWO = "session a step s {}\nsession b step t {} step u {}\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "expected a session, but found the end of the file"),
        ("teardown {}\nsetup {}\n" + TWO, 2, 'expected a session, but found "setup"'),
        ("session a\n\nteardown {}", 3, "expected a step"),
        ("session a\nstep s {\n}\nstep s {}", 4, 'two steps called "s"'),
        ("session a\nstep notices {}", 2, "expected the step's name"),
        ("session a\nstep s {\nSELECT 1", 2, "no closing }"),
        ("session a\nstep s { SELECT '}' }", 2, "only in SQL"),
        ("session a\nstep s {}}", 2, "closes no SQL block"),
        ('session "a\nstep s {}', 1, "does not end on its line"),
        ("session a step s\nstep t {}", 2, "expected SQL in braces"),
        (TWO + "permutation\n", 3, "expected a step's name"),
        (TWO + "permutation s\n  S", 4, 'no step "S"'),
        (TWO + "permutation t(u) u", 3, "its own session"),
        (TWO + "permutation s(u) t", 3, '"u", which is not in this permutation'),
        (TWO + "permutation s(t notices) t", 3, "expected a number"),
        (TWO + "permutation s(* t", 3, "expected a comma or a closing bracket"),
        (TWO + "permutation s\nsession c", 4, "expected a permutation"),
        ("\n".join(f"session s step s{n} {{}}" for n in range(300)), 300, "more than 50,000 ways"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_spec(text, line, cause):
    with pytest.raises(HarnessError) as caught:
        parse_spec(text.encode(), "bad.spec")
    (problem,) = caught.value.problems
    assert (problem.file, problem.line) == ("bad.spec", line)
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("ending", "permutations"),
    [
        (
            "permutation s\n\n t(s)\npermutation u",
            {3: "permutation s\n\n t(s)", 6: "permutation u"},
        ),
        ("", {3: "permutation s t u", 4: "permutation t s u", 5: "permutation t u s"}),
        ("permutation s permutation t\n", {4: "permutation s", 5: "permutation t"}),
    ],
)
def test_no_two_permutations_share_a_line(ending, permutations):
    spec = parse_spec((TWO + ending).encode(), "")
    assert {each.line: spec.text_of(each).decode() for each in spec.permutations} == permutations
