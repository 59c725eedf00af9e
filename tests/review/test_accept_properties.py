"""Generated edits and choices, against real PostgreSQL. One run holds all the cases."""

from codecs import BOM_UTF8
from random import Random

import pytest
from msgspec.structs import replace

from pgregress.engine.executor import execute
from pgregress.model.options import Options, Selection
from pgregress.model.progress import Progress
from pgregress.model.review import AcceptOptions, Decision
from pgregress.server.factory import open_server
from pgregress.suite.planning import plan_run
from pgregress.wire.dsn import format_dsn
from pgregress.workflows.accept import accept_safe_items, apply_decisions, open_review
from pgregress.workflows.past_runs import open_run

# A number for # makes each statement unlike any other. :v is 1 at first, and then 2.
SHAPES = [
    "SELECT # AS steady;\n",
    "SELECT # + :v AS moving;\n",
    "SELECT g, g * :v * 60 AS wider\n\n  FROM generate_series(1, 3) g\n WHERE g < 9#;\n",
    "-- about #\nSELECT 'select #;' AS looks_like_sql, :v AS v;\n",
    "SET application_name = 'silent #';\n",
    "SELECT # / (2 - :v) AS breaks;\n",
    "SELECT # / (:v - 1) AS mends;\n",
    "SELECT missing_#;\n",
    "DO $$ BEGIN\n  RAISE NOTICE 'notice #';\nEND $$;\n",
    "\\echo line # :v\n",
    "COPY (VALUES (#), (:v)) TO STDOUT;\n",
    "SELECT # AS a, :v AS b \\gx\n",
    "SELECT # AS one; SELECT :v AS two;\n",
    "\n/* block # */\nSELECT 'pid ' || pg_backend_pid() * :v * :v * :v AS masked, #;\n",
]
CASES = 50
SAVED_AS = [
    lambda text: text,
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: BOM_UTF8 + text,
]


def scripts(random):
    """A script, and the same after edits."""
    before, after = ["\\getenv v V\n"], ["\\getenv v V\n"]
    for number in range(10, 10 + random.randint(1, 9)):
        shape, other = random.choices(SHAPES, k=2)
        statement = shape.replace("#", str(number))
        old, new = random.choice(
            [
                *[(statement, statement)] * 3,
                ("", statement),
                (statement, ""),
                (statement, shape.replace("#", str(number + 100))),
                (statement, other.replace("#", str(number + 100))),
                (statement, f"-- note {number}\n{statement}"),
            ]
        )
        before.append(old)
        after.append(new)
    return "".join(before), "".join(after)


class Bench:
    """A project whose SQL and answers have changed since its expected files were written."""

    def __init__(self, project, server, random):
        self.project, self.server = project, server
        cases = {f"t{number}": scripts(random) for number in range(CASES)}
        self.saved_as = {name: random.choice(SAVED_AS) for name in cases}
        files = "".join(f"  {name}: strict\n" for name in cases)
        masks = "masks: [{match: 'pid \\d+', as: pid P}]\n"
        project.write({"schedules/default.yaml": f"{masks}files:\n{files}"})
        project.write({f"sql/{name}.sql": before for name, (before, _) in cases.items()})
        self.run("1")
        self.accept_everything()
        for name, text in self.expected().items():
            project.write({f"expected/{name}.out": self.saved_as[name](text)})
            project.write({f"sql/{name}.sql": cases[name][1]})

    def expected(self):
        return {path.stem: path.read_bytes() for path in self.project.root.glob("expected/*")}

    def run(self, value="2"):
        """What differs, by test."""
        plan = plan_run(Selection(cwd=self.project.root), Progress())
        options = replace(self.server.options, env=(("V", value),))
        report = execute(plan, options, Progress(), server=self.server).report
        assert not report.problems
        return {
            file.name: [(each.sql, each.expected, each.actual) for each in file.differences]
            for file in report.files
            if not file.passed
        }

    def review(self):
        review = open_review(open_run(Selection(cwd=self.project.root)), AcceptOptions(errors=True))
        assert not review.refusals
        return review

    def decide(self, accept, chosen):
        review = self.review()
        decisions = {item: Decision(accept) for item in review.items if chosen(item)}
        assert not apply_decisions(review, decisions).refusals
        return {(item.file.name, item.index) for item in decisions}

    def accept_everything(self):
        review = self.review()
        assert apply_decisions(review, accept_safe_items(review)).exit_code == 0


@pytest.fixture
def random():
    return Random(6)


@pytest.fixture
def bench(project, conninfo, random):
    spec = Options(dsn=format_dsn(conninfo), use_existing=True)
    with open_server(spec, Progress()) as server:
        yield Bench(project, server, random)


def test_accepting_everything_makes_the_next_run_pass_and_keeps_line_ends(bench):
    assert len(bench.run()) > CASES * 0.8
    bench.accept_everything()
    assert bench.run() == {}
    for name, text in bench.expected().items():
        assert text == bench.saved_as[name](text.removeprefix(BOM_UTF8).replace(b"\r", b""))


def test_rejecting_changes_no_byte_and_a_subset_leaves_exactly_the_others(bench, random):
    found, before = bench.run(), bench.expected()
    assert bench.decide(False, lambda _: random.random() < 0.2)
    assert bench.expected() == before

    # In two turns: the second works on files that the first has changed.
    taken = bench.decide(True, lambda _: random.random() < 0.35)
    taken |= bench.decide(True, lambda _: random.random() < 0.5)
    left = {
        name: [each for index, each in enumerate(differences) if (name, index) not in taken]
        for name, differences in found.items()
    }
    assert bench.run() == {name: rest for name, rest in left.items() if rest}

    bench.accept_everything()
    assert bench.run() == {}
