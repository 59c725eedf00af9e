"""This module reads and writes divergences.yaml, the findings of `fuzz` that a team accepts."""

import re
from collections.abc import Iterable
from pathlib import Path

import yaml
from msgspec import Struct
from msgspec.structs import astuple

from pgregress.model.errors import BadValue, HarnessError
from pgregress.model.options import Protocol
from pgregress.model.verdicts import Verdict
from pgregress.reference.generate.samples import BoundStatement
from pgregress.reference.generate.types import OIDS
from pgregress.suite.user_input import read_text
from pgregress.suite.yaml_fields import Fields, ProblemLog, one_of
from pgregress.suite.yaml_tree import Node, parse_yaml

FORMAT = 1
FILE_NAME = "divergences.yaml"

_KEYS = ("verdict", "group", "match", "sql", "parameters", "types", "protocol", "reason")
_NULL = "\\N"  # A NULL parameter is written as it is in COPY.


class Divergence(Struct, frozen=True):
    verdict: Verdict
    group: str
    example: BoundStatement  # Every run checks that this statement still diverges.
    features: frozenset[str] = frozenset()  # These are the constructs that `group` names.
    match: re.Pattern[str] | None = None  # It also covers the groups that match this pattern.
    place: str = ""  # This is its file and line.

    def covers(self, verdict: Verdict, group: str) -> bool:
        named = group == self.group or bool(self.match and self.match.search(group))
        return named and verdict is self.verdict


def group_name(symptom: str, features: frozenset[str]) -> str:
    """Return the name that identifies a finding in the file. `_entry` reads it back."""
    return f"{symptom}: {'; '.join(sorted(features))}" if features else symptom


def read_divergences(file: Path) -> list[Divergence]:
    report = ProblemLog(str(file))
    top = Fields(parse_yaml(read_text(file), file), "the file", ("format", "divergences"), report)
    top.get("format", _format)
    entries = [_entry(node, report) for node in top.items("divergences")]
    if report.problems:
        raise HarnessError(*report.problems)
    return [each for each in entries if each]


def format_divergences(entries: Iterable[Divergence]) -> str:
    """Return the text of a file with these entries. A person must fill in the reasons."""
    listed = []
    for each in entries:
        sql, parameters, types, protocol = astuple(each.example)
        entry = {"verdict": each.verdict.value, "group": each.group, "sql": sql}
        if parameters:
            entry["parameters"] = [_NULL if value is None else value for value in parameters]
        if types:
            entry["types"] = list(types)
        if protocol != Protocol.SIMPLE:
            entry["protocol"] = protocol.value
        listed.append(entry | {"reason": ""})
    document = {"format": FORMAT, "divergences": listed}
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=1 << 20)


def _entry(node: Node, report: ProblemLog) -> Divergence | None:
    fields = Fields(node, "a divergence", _KEYS, report)
    verdict = fields.need("verdict", one_of("a verdict", list(Verdict)))
    group, sql = fields.need("group", str), fields.need("sql", str)
    fields.need("reason", str)
    parameters = tuple(
        None if item.text == _NULL else item.text or "" for item in fields.items("parameters")
    )
    declared = fields.all("types", one_of("a parameter's type", list(OIDS)))
    if declared and len(declared) != len(parameters):
        report(node, '"types" and "parameters" differ in length', "give each parameter a type")
    protocol = fields.get("protocol", one_of("a protocol", list(Protocol))) or Protocol.SIMPLE
    match = fields.get("match", _pattern)
    if not (verdict and group and sql):
        return None
    example = BoundStatement(sql.strip(), parameters, declared, protocol)
    features = frozenset(filter(None, group.partition(": ")[2].split("; ")))
    return Divergence(verdict, group, example, features, match, f"{report.file}:{node.line}")


def _format(text: str) -> None:
    if text != str(FORMAT):
        raise BadValue(f"this release reads format {FORMAT}, not {text}", "upgrade pgregress")


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise BadValue(f"this is not a regular expression: {error}") from None
