"""This module works out a private server's programs and settings before it starts."""

import codecs
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pgregress.host.account import Account, server_account
from pgregress.host.cache import key_of
from pgregress.host.files import build_stamp
from pgregress.host.installations import Installation, choose_installation
from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import Options
from pgregress.model.progress import Progress
from pgregress.server.private.cluster import Launch
from pgregress.server.private.debugging import lost_sanitizers, sanitizer_runtime
from pgregress.server.private.extension import binaries
from pgregress.server.staging import LIBRARY_SUFFIXES


class Recipe(NamedTuple):
    """A Recipe is everything that decides what a private server is."""

    options: Options
    installation: Installation
    account: Account
    launch: Launch
    libdir: Path | None
    description: str
    warnings: Sequence[Problem]

    @classmethod
    def of(cls, options: Options, progress: Progress) -> "Recipe":
        if options.valgrind and not shutil.which("valgrind"):
            raise harness_error("--valgrind needs Valgrind on PATH", "install it")
        installation = choose_installation(options.bindir, options.pg, progress)
        account = server_account()
        found = binaries(installation, options.extension_dir, account, progress)
        settings = _settings_file(options, found.search_paths)
        runtime = sanitizer_runtime(found.libraries)
        launch = Launch(
            found.program,
            settings,
            options.port,
            options.valgrind,
            options.log_line_prefix,
            runtime,
        )
        warnings = list(lost_sanitizers(options.extension_dir, found.libraries))
        description = ", with ".join([f"private server from {installation.bindir}", *found.tested])
        return cls(options, installation, account, launch, found.libdir, description, warnings)

    def process_key(self) -> str:
        """Return a key for all that needs a restart to change, except the port."""
        launch, libdir = self.launch, self.installation.pkglibdir or Path()
        libraries = [
            build_stamp(libdir / (name.removeprefix("$libdir/") + suffix))
            for name in _preloaded(launch.settings)
            for suffix in ("", *LIBRARY_SUFFIXES)
        ]
        binary = self.installation.fingerprint, launch.program, launch.valgrind
        return key_of(binary, launch.settings, libraries)

    def snapshot_key(self, key: str) -> str:
        """Extend `key` by everything on the server that could change what scripts leave behind."""
        sharedir = self.installation.sharedir
        folders = (self.installation.pkglibdir, sharedir and sharedir / "extension")
        installed = [
            build_stamp(file) for each in folders if each for file in sorted(each.glob("*"))
        ]
        return key_of(key, self.process_key(), installed)


_PG_REGRESS = {
    "fsync": "off",
    "log_autovacuum_min_duration": "0",
    "log_checkpoints": "on",
    "log_lock_waits": "on",
    "log_temp_files": "128kB",
    "max_prepared_transactions": "2",
}
# These keep the server private and its log readable. Each has advice for a user who sets it.
_RESERVED = {
    "port": "use --port",
    "listen_addresses": "use --port, which listens on loopback",
    "unix_socket_directories": "",
    "hba_file": "",
    "data_directory": "",
    "log_destination": "",
    "log_line_prefix": "",
    "logging_collector": "",
}
_PRELOAD = "shared_preload_libraries"


def _settings_file(options: Options, search_paths: Mapping[str, str]) -> str:
    """Return the text of the settings file, in which later lines win."""
    for name, _ in options.settings:
        _check_name(name)
    files = (file.read_bytes().removeprefix(codecs.BOM_UTF8) for file in options.config_files)
    text = "\n".join(
        [
            *(_line(*setting) for setting in (_PG_REGRESS | dict(search_paths)).items()),
            *(content.decode(errors="surrogateescape") for content in files),
            *(_line(*setting) for setting in options.settings),
        ]
    )
    if options.preload:
        libraries = dict.fromkeys([*_preloaded(text), *options.preload])
        text += "\n" + _line(_PRELOAD, ",".join(libraries))
    return text + "\n"


def _preloaded(text: str) -> list[str]:
    """Return the libraries that a settings file has the server load at start-up."""
    values = re.findall(rf"(?im)^[ \t]*{_PRELOAD}[ \t=]+(?:'(.*?)'|([^\s#]+))", text)
    last = "".join(values[-1]) if values else ""
    return [name.strip() for name in last.split(",") if name.strip()]


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[^\W\d][\w$]*(\.[^\W\d][\w$]*)*", name):
        raise harness_error(f'"{name}" is not the name of a setting')
    if name.lower() in _RESERVED:
        raise harness_error(
            f'pgregress sets "{name}" itself on a private server',
            _RESERVED[name.lower()] or "leave it out, or start a server yourself and use --dsn",
        )


def _line(name: str, value: str) -> str:
    # The user may have copied the quotes from postgresql.conf.
    if len(value) > 1 and value[0] == value[-1] == "'":
        value = value[1:-1].replace("''", "'")
    escaped = value.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n")
    return f"{name} = '{escaped}'"
