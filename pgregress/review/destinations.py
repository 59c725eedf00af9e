"""This module chooses the expected file for accepted output, and checks that it may be written."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.model.report import FileReport
from pgregress.model.review import Variant
from pgregress.review.judged_files import JudgedFiles, RunPaths
from pgregress.suite.loader import find_tests
from pgregress.suite.upstream import checkouts_dir
from pgregress.suite.user_input import script_file

_ALTERNATIVE = re.compile(r"_[0-9]$")


class Destinations:
    def __init__(
        self, paths: RunPaths, files: Sequence[FileReport], variant: Variant | None, writes: bool
    ) -> None:
        """`writes` is false for a dry run, to which a read-only folder is no obstacle."""
        self._paths, self._files, self._variant, self._writes = paths, files, variant, writes

    def of(self, judged: JudgedFiles) -> Path:
        """Return the file to write. Raise if writing would fail, or would harm another test."""
        path = self._choose(judged)
        rivals = [path] if self._paths.verbatim else [path, self._per_version(judged)]
        for rival in rivals:
            if rival != judged.path and os.path.lexists(rival):
                raise judged.stale(rival, "it has appeared")
        if self._variant and path == judged.compared and path.is_symlink():
            cause = f"it is a link, so {self._variant} would change {path.readlink()}"
            raise harness_error(cause, "remove the link, and run again", path)
        self._check_writable(path)
        self._check_unshared(judged, path)
        return path

    def _choose(self, judged: JudgedFiles) -> Path:
        if self._variant and judged.file.expectation_is_inline:
            cause = f"{judged.file.name} holds its own results, so it can have no other variant"
            raise harness_error(cause, f"leave out {self._variant}", judged.path)
        if self._variant is Variant.PER_VERSION:
            return self._per_version(judged)
        if judged.path is None:  # An alternative would not count without a main file.
            return self._paths.expected_dir / f"{judged.file.name}.out"
        if self._variant is Variant.ALTERNATIVE:
            return self._alternative(judged, judged.path)
        return judged.path

    def _per_version(self, judged: JudgedFiles) -> Path:
        return self._paths.expected_dir / f"{judged.file.name}.pg{self._paths.major}.out"

    def _alternative(self, judged: JudgedFiles, current: Path) -> Path:
        if current == self._per_version(judged):
            fix = "leave out --alternative, or mask what varies"
            raise harness_error("a per-version file has no alternatives", fix, current)
        if current != judged.compared:  # An earlier `accept` of this run has begun an alternative.
            return current
        name, stem = Path(judged.file.name), current.stem
        main = stem if stem == name.name else _ALTERNATIVE.sub("", stem)
        for digit in "1234567890":
            path = current.with_name(f"{main}_{digit}.out")
            namesake = script_file(self._paths.directory, str(name.with_name(path.stem)))
            if not (os.path.lexists(path) or namesake.exists()):
                return path
        fix = "remove one that is no longer needed, or use --per-version"
        raise harness_error("all ten alternatives, _0 to _9, are taken", fix, current)

    def _check_writable(self, path: Path) -> None:
        """Raise now, before the review, as its decisions would otherwise be lost."""
        real = path.resolve()
        if real.is_relative_to(checkouts_dir(self._paths.root).resolve()):
            fix = "run its campaign with -c; accept then records differences as known"
            raise harness_error("it belongs to a pinned upstream checkout", fix, path)
        if self._paths.moved and not real.is_relative_to(self._paths.root):
            cause = "the run was made in another project, and this file lies outside this one"
            raise harness_error(cause, "run the tests here, or accept there", real)
        folder = next(parent for parent in real.parents if parent.exists())
        if self._writes and not os.access(folder, os.W_OK):
            fix = "make it writable, or get a patch with --dry-run"
            raise harness_error("this folder is read-only", fix, folder)

    def _check_unshared(self, judged: JudgedFiles, path: Path) -> None:
        file, folder = judged.file, self._paths.folder
        for name in sorted({*self._users.get(path.resolve(), ()), file.name}):
            others = [each for each in self._files if each.name == name and each is not file]
            results = (folder / (each.result_file or "") for each in others)
            differs = any(
                not each.is_file() or each.read_bytes() != judged.result for each in results
            )
            if name == file.name and differs and self._variant is not Variant.ALTERNATIVE:
                cause = f"{name} ran {len(others) + 1} times, and did not always print the same"
                raise harness_error(cause, "mend that, or keep both with --alternative", path)
            if name != file.name and (differs or not others):
                what = "printed something else" if others else "was not in this run"
                cause = f"{file.name} shares this file with {name}, which {what}"
                fix = "give each its own file, or run them together once their outputs agree"
                raise harness_error(cause, fix, path)

    @cached_property
    def _users(self) -> dict[Path, set[str]]:
        """Return the tests that use each file, whether by its name, a link or the resultmap."""
        expected, users = self._paths.expected_files(), defaultdict(set)
        for name in find_tests(self._paths.directory, expected=expected):
            stem = Path(name).name
            for path in expected.every(name):
                # NAME_1.out may belong to a test called NAME_1, and be no alternative of NAME.
                if path.stem == stem or _ALTERNATIVE.sub("", path.stem) != stem:
                    users[path.resolve()].add(name)
        return users
