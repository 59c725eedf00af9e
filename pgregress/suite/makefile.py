"""What a PGXS Makefile says about its regression tests. It is read, never run."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

MAX_EXPANSIONS = 2000  # ends a variable that refers to itself
MAX_LENGTH = 1 << 20

_ASSIGNMENT = re.compile(r"(?:(?:override|export)\s+)*([\w.-]+)\s*(:{0,2}=|\+=|\?=)\s*(.*)")
_INCLUDE = re.compile(r"[-s]?include\s+([^\0]*)")
_INNERMOST = re.compile(r"\$\(([^$()]*)\)|\$\{([^${}]*)\}")
_THE_FOLDER = ("srcdir", "CURDIR", "PWD")


@dataclass(frozen=True, slots=True)
class Makefile:
    file: Path
    tests: list[str]
    options: list[str]  # pg_regress's flags
    unknown: list[str]  # the references that only make itself could expand


def read_makefile(folder: Path) -> Makefile | None:
    """None where there is no Makefile, or it has no REGRESS. Both arms of a conditional count."""
    files = (folder / name for name in ("GNUmakefile", "makefile", "Makefile"))
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        return None
    variables = _Variables(folder)
    for line in _lines(file, folder.resolve(), {file.resolve()}):
        if match := _ASSIGNMENT.fullmatch(line):
            variables.assign(*match.groups())
    if "REGRESS" not in variables.values:
        return None
    # In PostgreSQL's tree this folder is $(top_srcdir)/$(subdir). Elsewhere it is still meant.
    here = "".join(variables.words("$(top_srcdir)/$(subdir)/"))
    options = variables.words("$(REGRESS_OPTS)")
    if "subdir" in variables.values:
        options = [word.replace(here, "./") for word in options]
    options += [f"--encoding={name}" for name in variables.words("$(ENCODING)")]
    tests = variables.words("$(REGRESS)")
    # REGRESS = --schedule=FILE is a common way to hand pg_regress a schedule.
    options += [word for word in tests if word.startswith("--")]
    tests = [word for word in tests if not word.startswith("--")]
    return Makefile(file, tests, options, variables.unknown)


def _lines(file: Path, folder: Path, seen: set[Path]) -> Iterator[str]:
    """Without comments, and with those of the included files that lie in `folder`."""
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    for line in text.replace("\\\n", " ").splitlines():
        content = line.partition("#")[0].strip()
        yield content
        if include := _INCLUDE.fullmatch(content):
            for name in include[1].split():
                path = Path(os.path.realpath(folder / name.removeprefix("$(srcdir)/")))
                if path.is_relative_to(folder) and os.path.isfile(path) and path not in seen:
                    seen.add(path)
                    yield from _lines(path, folder, seen)


class _Variables:
    def __init__(self, folder: Path) -> None:
        self.values = dict.fromkeys(_THE_FOLDER, ".") | {"top_srcdir": "$(top_builddir)"}
        self.unknown: list[str] = []
        self._functions: dict[str, Callable[..., list[str]]] = {
            "wildcard": lambda patterns: [
                path for each in patterns for path in sorted(glob.glob(each, root_dir=folder))
            ],
            "sort": lambda words: sorted(set(words)),
            "strip": list,
            "notdir": lambda words: [word.rpartition("/")[2] for word in words],
            "basename": lambda words: [os.path.splitext(word)[0] for word in words],
            "patsubst": lambda old, new, words: [_substitute(old, new, word) for word in words],
            "subst": lambda old, new, words: [w.replace("".join(old), "".join(new)) for w in words],
            "addprefix": lambda prefix, words: ["".join(prefix) + word for word in words],
            "filter": lambda patterns, words: [w for w in words if _fits(patterns, w)],
            "filter-out": lambda patterns, words: [w for w in words if not _fits(patterns, w)],
        }

    def assign(self, name: str, operator: str, value: str) -> None:
        before = self.values.get(name, "")
        value = value.replace(f"$({name})", before)[:MAX_LENGTH]
        if operator == "+=":
            self.values[name] = f"{before} {value}"
        elif operator != "?=" or name not in self.values:
            self.values[name] = value

    def words(self, text: str) -> list[str]:
        for _ in range(MAX_EXPANSIONS):
            match = _INNERMOST.search(text)
            if not match or len(text) > MAX_LENGTH:
                break
            value = self._value(match[1] or match[2] or "")
            text = text[: match.start()] + value + text[match.end() :]
        if "$" in text:
            self.unknown.append(text[text.index("$") :][:60])
        return [word for word in re.sub("[\"']", "", text).split() if "$" not in word]

    def _value(self, reference: str) -> str:
        if re.fullmatch(r"[\w.-]+", reference):
            return self.values.get(reference, "")
        if match := re.fullmatch(r"([\w.-]+):(.*?)=(.*)", reference):
            name, old, new = match.groups()
            stem = "" if "%" in old else "%"
            return f"$(patsubst {stem}{old},{stem}{new},$({name}))"
        name, _, arguments = reference.partition(" ")
        try:
            return " ".join(self._functions[name](*(a.split() for a in arguments.split(","))))
        except (KeyError, TypeError):
            self.unknown.append(f"$({reference})")
            return ""


def _stem(pattern: str, word: str) -> re.Match[str] | None:
    return re.fullmatch(re.escape(pattern).replace("%", "(.*)", 1), word)


def _fits(patterns: list[str], word: str) -> bool:
    return any(_stem(pattern, word) for pattern in patterns)


def _substitute(old: list[str], new: list[str], word: str) -> str:
    match = _stem(" ".join(old), word)
    return " ".join(new).replace("%", "".join(match.groups()), 1) if match else word
