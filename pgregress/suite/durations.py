"""This module keeps how long each test takes, and uses that to cut a suite into even shards.

The times are in a file that is committed, so that every machine computes the same shards.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median_low

from pgregress.model.errors import harness_error
from pgregress.model.report import Report
from pgregress.suite.schedule import Requires, with_prerequisites
from pgregress.suite.user_input import read_text

Durations = Mapping[str, int]  # In milliseconds, as sums of whole numbers are equal everywhere.

_HEADER = "# Milliseconds for each test. `pgregress report --durations` writes this file.\n"
_LINE = re.compile(r"([0-9]{1,9})\s+(.+)")


def durations_file(campaign: Path | None, suite_dir: Path) -> Path:
    return campaign.with_suffix(".durations") if campaign else suite_dir / "tests.durations"


def read_durations(file: Path) -> dict[str, int]:
    durations = {}
    for number, line in enumerate(read_text(file).splitlines() if file.exists() else (), 1):
        if match := _LINE.fullmatch(line.strip()):
            durations[match[2]] = int(match[1])
        elif line.strip() and not line.startswith("#"):
            fix = "delete the file, and write it again with `pgregress report --durations`"
            raise harness_error("this is not a time and a test's name", fix, file, number)
    return durations


def durations_text(report: Report, earlier: Durations) -> str:
    """Return the file's new text. A test that did not run whole keeps its earlier time."""
    timed = (f for f in report.files if f.finished and f.only is None and not f.cached)
    durations = {**earlier, **{file.name: round(file.seconds * 1000) for file in timed}}
    return _HEADER + "".join(f"{durations[name]}\t{name}\n" for name in sorted(durations))


def even_shards(
    names: Sequence[str], count: int, requires: Requires, durations: Durations
) -> list[list[str]]:
    """Deal tests out, the longest first, each to the shard that it would leave the shortest.

    A shard also pays for its tests' prerequisites, once. A test with no time gets the median.
    """
    usual = median_low(durations.values())
    needs = {name: with_prerequisites([name], requires) for name in names}

    def cost(tests: set[str]) -> int:
        return sum(1 + durations.get(name, usual) for name in tests)

    shards: list[list[str]] = [[] for _ in range(count)]
    running: list[set[str]] = [set() for _ in range(count)]
    totals = [0] * count
    for place, name in enumerate(sorted(names, key=lambda each: -cost(needs[each]))):
        with_it = [
            total + cost(needs[name] - ran) for total, ran in zip(totals, running, strict=True)
        ]
        at = place if place < count else with_it.index(min(with_it))  # No shard may be empty.
        shards[at].append(name)
        running[at] |= needs[name]
        totals[at] = with_it[at]
    return shards
