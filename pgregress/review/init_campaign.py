"""The first campaign of a project, as data."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pgregress.model.plan import Mode
from pgregress.review.yaml_writer import BlockMapping, block
from pgregress.suite.campaign import FORMAT, Campaign, Entry
from pgregress.suite.makefile import Makefile

EXAMPLE_SQL = "SELECT 6 * 7 AS answer;\n"
EXAMPLE_OUT = EXAMPLE_SQL + " answer \n--------\n     42\n(1 row)\n\n"

_HEADER = """\
# A pgregress campaign. Each file is strict (it gates), discovery (only its slices gate),
# backlog (it runs when named) or out-of-scope. `pgregress check` validates this file."""

# pg_regress's flags that take a value, with the campaign key that does the same.
_KEYS = {
    "--inputdir": "suite",
    "--schedule": "schedule",
    "--encoding": "encoding",
    "--temp-config": "config",
    "--load-extension": "extensions",
}
_NEEDLESS = ("--no-locale", "--outputdir", "--dbname", "--temp-instance", "--load-language")


def campaign_text(keys: dict[str, Any], files: dict[str, Any]) -> str:
    return f"{_HEADER}{block({'format': str(FORMAT), **keys, 'files': BlockMapping(files)})}\n"


def own_files(ordered: list[str], present: list[str], source: str) -> dict[str, Any]:
    """Those that `source` names are strict, in its order; the others wait."""
    others = {"mode": Mode.BACKLOG.value, "reason": f"not in {source}"}
    files: dict[str, Any] = dict.fromkeys(ordered or present, Mode.STRICT.value)
    return files | {name: others for name in present if name not in files}


def makefile_keys(makefile: Makefile, root: Path) -> tuple[dict[str, Any], list[str]]:
    """The campaign's keys, and the flags that have none."""
    keys: dict[str, Any] = {"dbname": "contrib_regression"}  # PGXS's, whatever REGRESS_OPTS says
    left = []
    for flag, value in _flags(makefile.options):
        key = _KEYS.get(flag)
        if key in ("suite", "schedule", "config"):
            value = relative(makefile.file.parent / value, root)
        if key in ("config", "extensions"):
            keys.setdefault(key, []).append(value)
        elif key and value:
            keys[key] = value
        elif flag not in _NEEDLESS:
            left.append(f"{flag}={value}" if value else flag)
    folder = relative(makefile.file.parent, root)
    if keys.get("suite", folder) != folder:
        keys["workdir"] = folder  # make runs pg_regress there, whatever --inputdir says
    return keys, left


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        if word.startswith("--"):
            flag, equals, value = word.partition("=")
            yield flag, value if equals or following.startswith("--") else following


def relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def upstream_files(scheduled: list[str], present: list[str], known: Campaign) -> dict[str, Any]:
    """Nothing gates yet. Scope, waves, tags and prerequisites come from the `known` campaign."""
    names = dict.fromkeys([*scheduled, *present])
    files: dict[str, Any] = {}
    for name in names:
        entry = known.entries.get(name)
        if entry is None and scheduled and name not in scheduled:
            entry = Entry(name, Mode.BACKLOG, "not in the schedule")
        elif entry is None:
            entry = Entry(name, requires=("test_setup",) * (name != "test_setup"))
        keys = _known_keys(entry, names)
        files[name] = keys if len(keys) > 1 else keys["mode"]
    return files


def _known_keys(entry: Entry, names: Collection[str]) -> dict[str, Any]:
    keys = {
        "mode": (Mode.DISCOVERY if entry.runs_by_default else entry.mode).value,
        "reason": entry.reason,
        "wave": "" if entry.wave is None else str(entry.wave),
        "tags": list(entry.tags),
        "requires": [name for name in entry.requires if name in names],
        "cache": "true" * entry.cache,
    }
    return {key: value for key, value in keys.items() if value}
