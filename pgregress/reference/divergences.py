"""The file of known divergences: findings of `fuzz` that a team has accepted, each for a reason."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from pgregress.model.errors import HarnessError
from pgregress.model.verdicts import Verdict
from pgregress.suite.user_input import read_text
from pgregress.suite.yaml_fields import BadValue, Fields, ProblemLog, one_of
from pgregress.suite.yaml_tree import Node, parse_yaml

FORMAT = 1
FILE_NAME = "divergences.yaml"

_KEYS = ("verdict", "group", "match", "sql", "parameters", "types", "reason")
_NULL = "\\N"  # a parameter's, as in COPY


@dataclass(frozen=True, slots=True)
class Divergence:
    verdict: Verdict
    group: str
    sql: str  # an example, which must go on diverging
    parameters: tuple[str | None, ...] = ()
    types: tuple[str, ...] = ()
    match: re.Pattern[str] | None = None  # further groups
    line: int = 0

    def covers(self, verdict: Verdict, group: str) -> bool:
        named = group == self.group or bool(self.match and self.match.search(group))
        return named and verdict is self.verdict


def read_divergences(file: Path, types: Iterable[str]) -> list[Divergence]:
    """`types` are those that a parameter may be declared with."""
    report = ProblemLog(str(file))
    top = Fields(parse_yaml(read_text(file), file), "the file", ("format", "divergences"), report)
    top.get("format", _format)
    entries = [_entry(node, list(types), report) for node in top.items("divergences")]
    if report.problems:
        raise HarnessError(*report.problems)
    return [each for each in entries if each]


def format_divergences(entries: Iterable[Divergence]) -> str:
    """With the reasons left for a person to give."""
    listed = []
    for each in entries:
        entry: dict[str, object] = {
            "verdict": each.verdict.value,
            "group": each.group,
            "sql": each.sql,
        }
        if each.parameters:
            entry["parameters"] = [_NULL if value is None else value for value in each.parameters]
        if each.types:
            entry["types"] = list(each.types)
        listed.append(entry | {"reason": ""})
    document = {"format": FORMAT, "divergences": listed}
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=1 << 20)


def _entry(node: Node, types: list[str], report: ProblemLog) -> Divergence | None:
    fields = Fields(node, "a divergence", _KEYS, report)
    verdict = fields.need("verdict", one_of("a verdict", list(Verdict)))
    group, sql = fields.need("group", str), fields.need("sql", str)
    fields.need("reason", str)
    parameters = tuple(
        None if item.text == _NULL else item.text or "" for item in fields.items("parameters")
    )
    declared = fields.all("types", one_of("a parameter's type", types))
    if declared and len(declared) != len(parameters):
        report(node, '"types" and "parameters" differ in length', "give each parameter a type")
    match = fields.get("match", _pattern)
    if not (verdict and group and sql):
        return None
    return Divergence(verdict, group, sql.strip(), parameters, declared, match, node.line)


def _format(text: str) -> None:
    if text != str(FORMAT):
        raise BadValue(f"this release reads format {FORMAT}, not {text}", "upgrade pgregress")


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise BadValue(f"this is not a regular expression: {error}") from None
