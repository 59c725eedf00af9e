"""This module reads and writes a campaign's lock, which pins its tag, line ranges and cases.

A lock has one fact on each line, sorted, with tabs between the fields. No line depends on another,
so two branches' locks merge as text, and the union of a conflict's two sides is a valid lock.
"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from pgregress.model.errors import harness_error
from pgregress.suite.user_input import read_text

FORMAT = 1
WHOLE_FILE = "file"  # The owner of a strict file's admission.

_HEADER = "# Written by pgregress. Commit it; after a merge conflict, run `pgregress rebase`."
_CONFLICT_MARKS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


class Range(NamedTuple):
    test: str
    owner: str  # As in a LineRef.
    first: int
    last: int


class Pin(NamedTuple):
    digest: str  # The digest of the range's lines.
    fingerprints: str  # One for each of its statements, by which `rebase` finds them again.


class Lock(Struct):
    tag: str = ""
    files: dict[str, str] = {}  # The digest of each upstream file.
    pins: dict[Range, Pin] = {}
    # The expected file that each admission matched, by test and owner.
    admissions: dict[tuple[str, str], str] = {}
    cases: dict[str, set[str]] = {}  # The admitted ones, by test.
    conflict_line: int = 0  # The line of git's first conflict mark.

    def files_at(self, tag: str) -> dict[str, str]:
        """Return the digests of the upstream files, or none if the lock pins another tag."""
        return self.files if self.tag == tag else {}

    def admitted_on(self, test: str, owner: str) -> str:
        """Return the name of the expected file that a slice or a strict file matched, or ""."""
        return self.admissions.get((test, owner), "")


def lock_file(campaign_file: Path) -> Path:
    return campaign_file.with_suffix(".lock")


def read_lock(path: Path) -> Lock:
    return parse_lock(read_text(path), path) if path.exists() else Lock()


def parse_lock(text: str, file: Path) -> Lock:
    lock = Lock()
    for number, line in enumerate(text.split("\n"), 1):
        match line.rstrip().split("\t"):
            case ["range", test, owner, first, last, digest, prints] if _are_lines(first, last):
                lock.pins[Range(test, owner, int(first), int(last))] = Pin(digest, prints)
            case ["file", path, digest]:
                lock.files[path] = digest
            case ["expected", test, owner, name]:
                lock.admissions[test, owner] = name
            case ["case", test, name]:
                lock.cases.setdefault(test, set()).add(name)
            case ["tag", tag]:
                lock.tag = tag
            case ["format", version]:
                if version != str(FORMAT):
                    cause = f"this pgregress reads locks of format {FORMAT}, not {version}"
                    raise harness_error(cause, "upgrade pgregress", file, number)
            case _ if line.startswith(_CONFLICT_MARKS):
                lock.conflict_line = lock.conflict_line or number
            case _ if line.strip() and not line.startswith("#"):
                fix = "restore it from version control, or delete it and run `pgregress rebase`"
                raise harness_error("the lock is damaged", fix, file, number)
    return lock


def _are_lines(*numbers: str) -> bool:
    return all(number.isdecimal() and len(number) < 10 for number in numbers)


def format_lock(lock: Lock) -> str:
    sections = [[_HEADER, f"format\t{FORMAT}"]]
    by_test: dict[str, list[str]] = defaultdict(list)
    for (test, owner), name in sorted(lock.admissions.items()):
        by_test[test].append(f"expected\t{test}\t{owner}\t{name}")
    for key, pin in sorted(lock.pins.items()):
        by_test[key.test].append("\t".join(map(str, ("range", *key, *pin))))
    for test, names in lock.cases.items():
        by_test[test] += (f"case\t{test}\t{name}" for name in sorted(names))
    sections += (by_test[test] for test in sorted(by_test))
    if lock.tag:
        files = (f"file\t{path}\t{digest}" for path, digest in sorted(lock.files.items()))
        sections.append([f"tag\t{lock.tag}", *files])
    return "\n\n".join("\n".join(section) for section in sections) + "\n"
