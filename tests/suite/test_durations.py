"""Recorded durations make shards even, and start the longest chains of tests first."""

from random import Random

from pgregress.engine.independent import in_running_order, plan_tasks
from pgregress.suite.durations import even_shards
from tests.support.campaigns import CAMPAIGN, goldens, order, plan, refusal

DURATIONS = "schedules/default.durations"


def test_shards_hold_each_test_once_and_are_even():
    random = Random(1)
    for _ in range(50):
        durations = {f"t{n}": int(random.expovariate(0.01)) for n in range(random.randint(5, 60))}
        count = random.randint(1, 5)
        shards = even_shards(list(durations), count, {}, durations)
        assert sorted(name for shard in shards for name in shard) == sorted(durations)
        totals = [sum(1 + durations[name] for name in shard) for shard in shards]
        assert min(totals) > 0
        assert max(totals) - min(totals) <= 1 + max(durations.values())


def test_a_shard_counts_prerequisites_once_and_a_new_test_as_usual(project):
    project.write(goldens("a", "b", "c", "load", "new", "slow"))
    project.write({CAMPAIGN: "files: {'[abc]': {requires: load}, '*': strict}"})
    project.write({DURATIONS: "\ufeff10\ta\r\n10 b\r\n\r\n10\tc\r\n500\tload\r\n900\tslow\r\n"})
    assert [order(project, shard=(n, 2)) for n in (1, 2)] == ["slow", "load | a | b | c | new"]
    project.write({DURATIONS: "<<<<<<< HEAD\n"})
    assert "default.durations:1: this is not a time" in refusal(plan, project)


def test_the_longest_chain_starts_first(project):
    project.write(goldens("a", "b", "c", "d") | {DURATIONS: "5 a\n30 b\n20 c\n20 d\n"})
    project.write({CAMPAIGN: "files: {'*': strict, d: {requires: c}}"})
    tests = list((planned := plan(project)).tests())
    ordered = in_running_order(plan_tasks(tests, tests), planned.durations)
    assert [task.test.name for task in ordered] == ["c", "d", "b", "a"]


def test_a_runs_times_are_recorded_and_shards_must_agree_on_them(desk):
    desk.write(goldens("a", "b") | {CAMPAIGN: "files: {'*': strict}", DURATIONS: "777\tb\n"})
    desk.test("--shard", "1/2", "--out", "one")
    desk.test("a")
    assert desk.command("report", "--durations").code == 0
    assert desk.read(DURATIONS).endswith("\ta\n777\tb\n")
    desk.test("--shard", "2/2", "--out", "two")
    assert desk.command("report", "--merge", "one", "two").code == 2
