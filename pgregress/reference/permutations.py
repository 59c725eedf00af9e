"""This module judges a spec against a reference server's run of it, as a script would be."""

from collections import defaultdict, deque

from msgspec.structs import replace

from pgregress.judge.gating import apply_campaign, conclude_file
from pgregress.kinds.isolation.kind import IsolationTest
from pgregress.kinds.judging import Judgement, judge_test
from pgregress.model.plan import PlannedTest
from pgregress.model.transcript import Step, Transcript
from pgregress.model.verdicts import Verdict
from pgregress.reference.agreement import edited, is_only_order, with_sqlstate


def judge_permutations(
    test: PlannedTest, source: bytes, reference: Transcript, target: Transcript | None, path: str
) -> Judgement:
    """Judge the target, with the reference's output as an expected file that is called `path`."""

    def judged(expected: bytes) -> Judgement:
        plain = replace(test, slices=(), known=(), admitted_on="")
        return judge_test(IsolationTest(plain, source, [(path, expected)]), target)

    expected = _with_errors_reconciled(reference, target) if target else reference.output
    judgement = judged(expected)
    if target and (agreed := list(filter(is_only_order, judgement.file.differences))):
        edits = [(*each.expected_span, target.output[slice(*each.actual_span)]) for each in agreed]
        judgement = judged(edited(expected, edits))
    apply_campaign(replace(test, tolerate=test.tolerate | {Verdict.ORDER}), judgement.file)
    conclude_file(judgement.file)
    return judgement


def _with_errors_reconciled(reference: Transcript, target: Transcript) -> bytes:
    """Return the reference's output, in which each error reads as the target's if they agree."""
    errors: dict[tuple[int, str], deque[Step]] = defaultdict(deque)
    for step in (each for each in target.steps if each.error):
        errors[step.line, step.name].append(step)
    edits = []
    for step in (each for each in reference.steps if each.sqlstate):
        if others := errors[step.line, step.name]:
            other = others.popleft()
            text = other.error if other.sqlstate == step.sqlstate else with_sqlstate(step)
            edits.append((step.error_at, step.error_at + len(step.error), text))
    return edited(reference.output, edits)
