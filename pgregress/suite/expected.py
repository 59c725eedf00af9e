"""This module finds the expected files that a test may be judged against."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from msgspec import Struct

from pgregress.host.files import files_under
from pgregress.model.errors import harness_error
from pgregress.suite.user_input import is_safe_name, read_text

# Each test's entries: a regular expression for the start of the platform triple, and a file's stem.
Resultmap = dict[str, list[tuple[str, str]]]

_RESULTMAP_LINE = re.compile(r"([^:]+):([^:]+):([^=]*)=(.+)")


class ExpectedFiles(Struct, frozen=True):
    """This is a listing of expected/ folders, made once so that no look-up touches the disk."""

    folders: tuple[tuple[Path, frozenset[str]], ...]  # Each with its files' names, without ".out".
    resultmap: Resultmap
    majors: tuple[int, ...]  # Every N for which there is a NAME.pgN.out.

    @classmethod
    def of_suite(cls, suite_dir: Path) -> Self:
        return cls.within([suite_dir / "expected"], suite_dir / "resultmap")

    @classmethod
    def within(cls, folders: Sequence[Path], resultmap: Path) -> Self:
        """List `folders`. All of a test's files come from the first one that has its main file."""
        listed = tuple((folder, _stems(folder)) for folder in folders)
        versions = (re.search(r"\.pg([0-9]+)$", stem) for _, stems in listed for stem in stems)
        majors = sorted({int(version[1]) for version in versions if version})
        return cls(listed, _read_resultmap(resultmap), tuple(majors))

    def candidates(
        self, name: str, major: int | None = None, platform: str = ""
    ) -> tuple[Path, ...]:
        """Return the files that a result may match, the main one first. A new test has none.

        If NAME.pgN.out exists for `major`, it is the only one. Otherwise, as under pg_regress,
        alternatives count only beside their main file.
        """
        choices = [[*_with_alternatives(self.main_stem(name, platform)), name]]
        if major is not None:
            choices.insert(0, [f"{name}.pg{major}"])
        for wanted in choices:
            for folder, stems in self.folders:
                if wanted[0] in stems:
                    return _paths(folder, stems, wanted)
        return ()

    def main_stem(self, name: str, platform: str) -> str:
        """Return the stem of a test's main file. The last matching resultmap entry wins."""
        entries = reversed(self.resultmap.get(name, []))
        return next((stem for pattern, stem in entries if re.match(pattern, platform)), name)

    def every(self, name: str) -> tuple[Path, ...]:
        """Return the files that any server version or platform would use, the main one first."""
        mains = [name, *(stem for _, stem in self.resultmap.get(name, ()))]
        found: list[Path] = []
        for folder, stems in self.folders:
            wanted = [each for main in mains if main in stems for each in _with_alternatives(main)]
            wanted += [f"{name}.pg{major}" for major in self.majors]
            found += _paths(folder, stems, wanted)
        return tuple(found)

    def unused(self, names: Sequence[str]) -> list[Path]:
        used = {path for name in names for path in self.every(name)}
        listed = (_paths(folder, stems, sorted(stems)) for folder, stems in self.folders)
        return [path for paths in listed for path in paths if path not in used]


def _with_alternatives(stem: str) -> list[str]:
    return [stem, *(f"{stem}_{digit}" for digit in range(10))]


def _paths(folder: Path, stems: frozenset[str], wanted: list[str]) -> tuple[Path, ...]:
    return tuple(folder / f"{stem}.out" for stem in dict.fromkeys(wanted) if stem in stems)


def _stems(folder: Path) -> frozenset[str]:
    names = files_under(folder, and_folders=True)  # A folder called NAME.out must be noticed.
    return frozenset(name.removesuffix(".out") for name in names if name.endswith(".out"))


def _read_resultmap(path: Path) -> Resultmap:
    found: Resultmap = {}
    for number, line in enumerate(read_text(path).splitlines() if path.is_file() else (), 1):
        if not line.strip() or line.startswith("#"):
            continue
        match = _RESULTMAP_LINE.fullmatch(line.strip())
        if not match or not is_safe_name(match[4]):
            fix = "write TEST:out:PLATFORM=FILE, with a file in expected/"
            raise harness_error(f'"{line}" is not a resultmap entry', fix, path, number)
        name, kind, pattern, file = match.groups()
        if kind == "out":
            # Only . and .* are special in pg_regress's patterns.
            platform = re.escape(pattern).replace(r"\.\*", ".*").replace(r"\.", ".")
            found.setdefault(name, []).append((platform, file.removesuffix(".out")))
    return found
