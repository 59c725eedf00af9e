"""A test's files, checked against the run that judged them, and its next expected file."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgregress.kinds.registry import reopen
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.report import FileReport
from pgregress.model.review import WHOLE, Revision
from pgregress.model.text import digest
from pgregress.script.line_endings import clean_expected, saved_like


@dataclass(frozen=True, slots=True)
class RunPaths:
    """Where a run's files are."""

    root: Path
    directory: Path  # the suite's
    expected_dir: Path
    folder: Path  # the run's
    major: int | None
    moved: bool  # The run was made under another root.
    verbatim: bool  # the run took bytes as they are, CRLFs and BOMs too


class JudgedFiles:
    """Raises HarnessError unless the files are as the run, or an `accept` of it, left them."""

    def __init__(self, paths: RunPaths, file: FileReport, revisions: Sequence[Revision]) -> None:
        self.paths, self.file = paths, file
        source = self._checked(paths.directory / file.sql_file, file.sql_digest)
        self.opened = reopen(file, paths.directory, source, paths.verbatim)
        for name, recorded in file.includes.items():
            if (paths.directory / name).exists():  # A test may make one and remove it again.
                self._checked(paths.directory / name, recorded)
        self.result = self._checked(paths.folder / (file.result_file or ""), file.result_digest)
        self.compared = paths.directory / file.expected_file if file.expected_file else None

        # The file that accepted text goes on top of, and the differences that it has taken in.
        self.path: Path | None = None
        self.raw = b""
        self.accepted: dict[int, int] = {}
        if file.expected_file:
            revisions = [Revision(file.expected_file, file.expected_digest or ""), *revisions]
        self._find_current(revisions)
        self.text = self.raw if paths.verbatim else clean_expected(self.raw)

    @property
    def cut_short(self) -> bool:
        """Whether it left by `\\quit` where its expected file goes on."""
        file = self.file
        if not (file.skipped_itself and file.differences):
            return False
        ending = self.result.removesuffix(b"\n").rpartition(b"\n")[2] + b"\n"
        ends_alike = b"\\q" in ending and self.text.endswith(ending)
        return file.differences[-1].actual_span[1] == len(self.result) and not ends_alike

    def revised(self, indexes: Sequence[int], destination: Path) -> tuple[bytes, Revision]:
        """Return the content of the file that has these differences accepted, and its revision."""
        texts = {}
        for index in indexes:
            whole = 0, len(self.result)
            span = whole if index == WHOLE else self.file.differences[index].actual_span
            texts[index] = self.opened.rewrite(self.result, *span)
        text = texts[WHOLE] if WHOLE in texts else self._spliced(texts)
        raw = text if self.paths.verbatim else saved_like(text, self.raw)
        sizes = self.accepted | {index: len(each) for index, each in texts.items()}
        path = destination.as_posix().removeprefix(f"{self.paths.directory.as_posix()}/")
        return raw, Revision(path, digest(raw), list(sizes.items()))

    def stale(self, path: Path, what: str) -> HarnessError:
        again = (
            "the tests" if self.paths.verbatim else f"`pgregress run {shlex.quote(self.file.name)}`"
        )
        cause = f"{what} since the run, so the result of {self.file.name} is stale"
        return harness_error(cause, f"run {again} again", path)

    def _spliced(self, texts: Mapping[int, bytes]) -> bytes:
        pieces = []
        position = shift = 0  # spans are those of the file as it was compared
        for index, difference in enumerate(self.file.differences):
            start, end = difference.expected_span
            if index in self.accepted:
                shift += self.accepted[index] - (end - start)
            elif index in texts:
                pieces += [self.text[position : start + shift], texts[index]]
                position = end + shift
        return b"".join([*pieces, self.text[position:]])

    def _checked(self, path: Path, recorded: str | None) -> bytes:
        if not path.is_file():
            raise self.stale(path, "it was removed")
        data = path.read_bytes()
        if recorded and digest(data) != recorded:
            raise self.stale(path, "it has changed")
        return data

    def _find_current(self, revisions: Sequence[Revision]) -> None:
        """Any earlier revision will do: a write may have failed, or been undone with git."""
        files = [self.paths.directory / each.path for each in revisions]
        self.path = next((path for path in reversed(files) if path.exists()), self.compared)
        if self.path is None:
            return
        self.raw = self._checked(self.path, None)
        now = self.path, digest(self.raw)
        for path, revision in zip(reversed(files), reversed(revisions), strict=True):
            if (path, revision.digest) == now:
                self.accepted = dict(revision.sizes)
                return
        raise self.stale(self.path, "it has changed")
