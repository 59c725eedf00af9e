"""This module reads a command's TAP, which under `prove -v` is one stream for each test file."""

import re

from pgregress.kinds.reported import Results
from pgregress.kinds.tap.protocol import read_tap
from pgregress.model.text import shown

_HEADING = re.compile(rb"(?m)^(?:\[[0-9:]+\] )?([^\s#]+) \.\.+ (skipped: .*)?\r?$")
# After a file that passed, prove prints an "ok" of its own, which would read as an assertion.
_OWN_OK = re.compile(rb"(?m)^ok(?: +[0-9]+ ms\b.*)?\r?$")
_OWN_FAILURE = re.compile(rb"(?m)^Dubious, .*")


def read_streams(output: bytes) -> Results:
    before, *parts = _HEADING.split(output)
    if not parts or (results := read_tap(before)).cases or b"1.." in before:
        return read_tap(output)
    results = Results()
    for name, skipped, text in zip(map(shown, parts[::3]), parts[1::3], parts[2::3], strict=True):
        if skipped:
            results.notes.append(f"{name} was {shown(skipped).strip()}")
            continue
        died, own_ok = _OWN_FAILURE.search(text), [*_OWN_OK.finditer(text)][-1:]
        stream = read_tap(text[: own_ok[0].start()] if own_ok and not died else text)
        if died and not (stream.faults or any(each.verdict for each in stream.cases)):
            stream.fail(shown(died[0]))
        for number, case in enumerate(stream.cases, 1):
            case.label = f"{name}: {case.label.strip() or f'test {number}'}"
        for fault in stream.faults:
            fault.message = f"{name}: {fault.message}"
        results.cases += stream.cases
        results.faults += stream.faults
    return results
