"""This module checks a test's files against a run, and works out its next expected file."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from pgregress.kinds.registry import reopen
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.report import FileReport
from pgregress.model.review import WHOLE, Review, Revision
from pgregress.model.text import digest
from pgregress.script.line_endings import clean_expected, saved_like
from pgregress.suite.expected import ExpectedFiles


class RunPaths:
    """RunPaths says where the files of a run under review are, and how to read them."""

    def __init__(self, review: Review) -> None:
        report, suite = review.report, review.report.suite
        self.root, self.directory = Path(suite.root), Path(suite.directory)
        self.expected_dir = self.directory / (suite.expected_dir or "expected")
        self.folder = review.folder
        self.major = report.endpoint.major
        self.moved = review.moved  # The run was made under another root.
        self.verbatim = report.policy.like_pg_regress  # The run kept CRLFs and BOMs.

    def expected_files(self) -> ExpectedFiles:
        return ExpectedFiles.within([self.expected_dir], self.directory / "resultmap")


class JudgedFiles:
    """This reads a test's files, and raises unless they are as the run or `accept` left them."""

    def __init__(self, paths: RunPaths, file: FileReport, revisions: Sequence[Revision]) -> None:
        self.paths, self.file = paths, file
        # A file that `accept` itself edits is checked against its revisions, further down.
        unedited = None if file.expectation_is_inline else file.sql_digest
        source = self._checked(paths.directory / file.sql_file, unedited)
        self.opened = reopen(file, paths.directory, source, paths.verbatim)
        for name, recorded in file.includes.items():
            if (paths.directory / name).exists():  # A test may make one and remove it again.
                self._checked(paths.directory / name, recorded)
        self.result = self._checked(paths.folder / (file.result_file or ""), file.result_digest)
        self.compared = paths.directory / file.expected_file if file.expected_file else None

        # The file that accepted text goes into, and the size of each difference that it has so far.
        self.path: Path | None = None
        self.raw = b""
        self.accepted: dict[int, int] = {}
        if file.expected_file:
            revisions = [Revision(file.expected_file, file.expected_digest or ""), *revisions]
        self._find_current(revisions)
        self.text = self.raw if paths.verbatim else clean_expected(self.raw)

    @property
    def cut_short(self) -> bool:
        """Return whether the test left by `\\quit` at a place where its expected file goes on."""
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
        name = self.file.name
        again = "the tests" if self.paths.verbatim else f"`pgregress run {shlex.quote(name)}`"
        cause = f"{what} since the run, so the result of {name} is stale"
        return harness_error(cause, f"run {again} again", path)

    def _spliced(self, texts: Mapping[int, bytes]) -> bytes:
        parts = []
        position = shift = 0  # The spans refer to the file as it was when the run compared it.
        for index, difference in enumerate(self.file.differences):
            start, end = difference.expected_span
            if index in self.accepted:
                shift += self.accepted[index] - (end - start)
            elif index in texts:
                parts += [self.text[position : start + shift], texts[index]]
                position = end + shift
        return b"".join([*parts, self.text[position:]])

    def _checked(self, path: Path, recorded: str | None) -> bytes:
        if not path.is_file():
            raise self.stale(path, "it was removed")
        data = path.read_bytes()
        if recorded and digest(data) != recorded:
            raise self.stale(path, "it has changed")
        return data

    def _find_current(self, revisions: Sequence[Revision]) -> None:
        """Find the revision that is on the disk. A write may have failed, or been undone."""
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
