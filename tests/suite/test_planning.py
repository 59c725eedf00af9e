import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from pgregress.model.masks import Mask
from pgregress.model.options import Selection
from pgregress.suite.locate import package_base
from pgregress.suite.planning import plan_gate
from tests.support.campaigns import CAMPAIGN, golden, goldens, opened, order, plan, refusal

MODES = """\
files:
  fixture: {mode: backlog, reason: slow}
  a: {mode: strict, wave: 1, requires: [fixture]}
  b: {mode: discovery, wave: 2}
  later: {mode: backlog, reason: not yet, wave: 2}
  never: {mode: out-of-scope, reason: storage internals}
"""


@pytest.fixture
def modes(project):
    project.write(goldens("fixture", "a", "b", "later", "never") | {CAMPAIGN: MODES})
    return project


def test_a_plain_folder_runs_by_name_and_every_file_gates(project):
    project.write(goldens("b", "a", "c") | {"sql/thing--1.0.sql": "", "sql/.#a.sql": ""})
    assert order(project) == "a | b | c"
    assert all(test.gates for test in plan(project).tests())
    assert order(project, "c", "sql/a.sql", "[bc]") == "c | a | b"


def test_a_plain_folder_does_not_load_yaml(project):
    project.write(goldens("a"))
    code = (
        "import sys; from pgregress.suite.planning import *;"
        "plan_run(Selection(), Progress()); sys.exit('yaml' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=project.root).returncode == 0


def test_a_schedule_gives_order_and_groups(project):
    project.write(goldens("a", "b", "c", "extra") | {"order": "test: c\n\n# x\ntest: b a\n"})
    schedules = (Path("order"),)
    assert order(project, schedules=schedules) == "c | b a"
    assert order(project, "extra", "a", "c", schedules=schedules) == "c | a | extra"


def test_modes_decide_what_runs_and_what_gates(modes):
    tests = {test.name: (test.gates, test.selected) for test in plan(modes).tests()}
    assert tests == {"fixture": (False, False), "a": (True, True), "b": (False, True)}
    assert [test.gates for test in plan(modes, "later").tests()] == [False]
    assert "storage internals" in refusal(plan, modes, "never")
    assert order(modes, "*er") == "later"


def test_strict_makes_selected_files_gate_but_not_their_prerequisites(modes):
    gating = [test.name for test in plan(modes, strict=True).tests() if test.gates]
    assert gating == ["a", "b"]


def test_filters_narrow_a_run(modes):
    assert order(modes, waves=(2,)) == "b"
    assert order(modes, modes=("backlog",), waves=(2,)) == "later"
    assert order(modes, modes=("strict",)) == "fixture | a"


@pytest.mark.parametrize(
    ("tests", "choices", "message"),
    [
        (("a", "latr"), {}, 'did you mean "later"'),
        (("a", "z*"), {}, "matches no test"),
        ((), {"waves": (1, 9)}, "--wave 9"),
        ((), {"modes": ("out-of-scope",)}, "--mode out-of-scope"),
        ((), {"shard": (3, 3)}, "shard 3/3 is empty"),
    ],
)
def test_whatever_selects_nothing_is_an_error(modes, tests, choices, message):
    assert message in refusal(plan, modes, *tests, **choices)


@pytest.mark.parametrize(
    ("schedule", "requires", "expected"),
    [
        ("test: a b c d", "b: [a]", "a c d | b"),
        ("test: a b c d", "a: [b], b: [c], d: [c]", "c | b d | a"),
        ("test: a\ntest: b\ntest: c d", "a: [d], b: [d]", "d | a | b | c"),
        ("test: a b\ntest: c d", "a: [c, d]", "b | c | d | a"),
    ],
)
def test_a_prerequisite_runs_once_before_its_first_consumer(project, schedule, requires, expected):
    needs = dict(part.strip(", ").split(": [") for part in requires.split("]") if part)
    files = "".join(f"  {name}: {{requires: [{needs.get(name, '')}]}}\n" for name in "abcd")
    project.write(goldens(*"abcd") | {"s": schedule, CAMPAIGN: f"schedule: s\nfiles:\n{files}"})
    assert order(project) == expected


def test_a_long_chain_of_prerequisites_needs_no_deep_stack(project):
    names = [f"t{number}" for number in range(1500)]
    files = "".join(f"  {a}: {{requires: [{b}]}}\n" for a, b in pairwise(names))
    project.write({f"sql/{name}.sql": "" for name in names})
    project.write({CAMPAIGN: f"files:\n{files}  {names[-1]}: strict\n"})
    assert [test.name for test in plan(project, "t0").tests()] == names[::-1]


def test_shards_share_out_the_tests_and_each_has_its_prerequisites(project):
    files = "".join(f"  {name}: {{requires: [setup]}}\n" for name in "abcd")
    project.write(goldens("setup", *"abcd") | {CAMPAIGN: f"files:\n  setup: strict\n{files}"})
    shards = [order(project, shard=(index, 2)) for index in (1, 2)]
    assert shards == ["setup | b | d", "setup | a | c"]
    assert plan(project, shard=(2, 2)).whole == ("setup", *"abcd")


def test_names_and_versions_are_taken_as_written(project):
    names = ["collate.utf8", "on", "no", "010", "1e3", "null"]
    files = "".join(f"  {name}: {{mode: strict, requires: [{names[0]}]}}\n" for name in names[1:])
    campaign = f"pg: 17.10\nsettings: {{jit: off}}\nfiles:\n  {names[0]}: strict\n{files}"
    project.write(goldens(*names) | {CAMPAIGN: campaign})
    planned = plan(project)
    assert [test.name for test in planned.tests()] == names
    assert (planned.options.pg, planned.options.settings) == ("17.10", (("jit", "off"),))


def test_a_files_tolerances_add_to_the_campaigns(project):
    project.write(goldens("a", "b", "c"))
    project.write(
        {
            CAMPAIGN: "timeout: 2s\ntolerate: [position]\nmasks: [{match: x, as: y}]\nfiles:\n"
            "  a: {tolerate: order, timeout: 0, masks: [{match: z, as: ''}]}\n"
            "  b: strict\n  c: {tolerate: []}\n"
        }
    )
    a, b, c = plan(project).tests()
    assert (a.tolerate, a.timeout) == ({"position", "order"}, 0)
    assert a.masks == (Mask("x", "y"), Mask("z", ""))
    assert (b.tolerate, b.timeout, c.tolerate) == ({"position"}, 2, set())


@pytest.mark.parametrize("name", ["../secret", "/etc/passwd", "a/../../secret", "..\\secret"])
def test_a_name_that_leaves_the_suite_is_refused_wherever_it_stands(project, name):
    project.write(goldens("a") | {"secret.sql": "", "s": f"test: {name}\n"})
    assert "cannot be the name of a test" in refusal(plan, project, name)
    assert "cannot be the name of a test" in refusal(plan, project, schedules=(Path("s"),))
    project.write({CAMPAIGN: f"files:\n  '{name}': strict\n"})
    assert "cannot be the name of a test" in refusal(plan, project)


def test_a_leftover_result_does_not_stand_in_for_a_missing_script(project):
    project.write(goldens("a") | {"expected/gone.out": "x\n", "results/gone.out": "x\n"})
    project.write({"s": "test: a gone\n"})
    for arguments in (["gone"], ["--schedule", "s"]):
        result = project.run("run", *arguments)
        assert (result.code, "sql/gone.sql" in result.err) == (2, True)


def test_a_file_that_the_campaign_omits_is_pointed_out_and_runs_when_named(project):
    project.write(goldens("a", "b") | {CAMPAIGN: "files:\n  a: strict\n"})
    assert [each.cause for each in plan(project).warnings] == ['the campaign omits "b"']
    assert [test.gates for test in plan(project, "b").tests()] == [True]


def test_the_project_root_is_the_parent_of_schedules(project):
    project.write({f"deep/{path}": text for path, text in goldens("a").items()})
    project.write(
        {"deep/schedules/x.yaml": "files: {a: strict}", "y.yaml": "suite: deep\nfiles: {a: }"}
    )
    assert plan(project, campaign="deep/schedules/x.yaml").root == project.root / "deep"
    assert plan(project, campaign="y.yaml").root == project.root


def test_the_bundled_suite_stands_in_only_for_tests_that_are_named(project):
    planned = plan(project, "jsonb", "expressions")
    assert (planned.root, planned.suite_dir, planned.built_in) == (
        project.root,
        package_base(),
        True,
    )
    assert "bundled" in planned.warnings[0].cause
    assert "-c bundled" in refusal(plan, project)
    assert not plan(project, campaign="bundled").warnings


def test_the_gate_plans_only_what_gates_and_lets_a_slice_stand_alone(project):
    campaign = """\
files:
  fixture: {mode: backlog, reason: slow}
  idle: discovery
  whole: {mode: discovery, requires: [fixture], slices: {x: 2, y: {lines: 3, needs: []}}}
  alone: {mode: discovery, requires: [idle], slices: {z: {lines: 3, needs: 1}}}
"""
    project.write(goldens("fixture", "idle") | golden("whole", 1, 2, 3) | golden("alone", 1, 2, 3))
    project.write({CAMPAIGN: campaign})
    gate = plan_gate(opened(project), Selection())
    described = [(t.name, str(t.only), [each.id for each in t.slices]) for t in gate.tests()]
    assert described == [
        ("fixture", "None", []),
        ("whole", "None", ["x"]),
        ("whole", "3", ["y"]),
        ("alone", "1, 3", ["z"]),
    ]
