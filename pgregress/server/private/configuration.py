"""A private server's settings."""

import codecs
import re
from collections.abc import Mapping

from pgregress.model.errors import harness_error
from pgregress.model.options import Options

SUPERUSER = "postgres"
ACCESS_RULES = "local all all trust\nlocal replication all trust\nhost all all 127.0.0.1/32 md5\n"

_PG_REGRESS = {
    "fsync": "off",
    "log_autovacuum_min_duration": "0",
    "log_checkpoints": "on",
    "log_lock_waits": "on",
    "log_temp_files": "128kB",
    "max_prepared_transactions": "2",
}
# What keeps the server private and its log readable, with the way to get what the user wants.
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


def configuration(options: Options, search_paths: Mapping[str, str]) -> str:
    """The text of the settings file, in which later lines win."""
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
        libraries = dict.fromkeys([*preloaded(text), *options.preload])
        text += "\n" + _line(_PRELOAD, ",".join(libraries))
    return text + "\n"


def preloaded(text: str) -> list[str]:
    """The libraries that a settings file has the server load at start-up."""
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
    # As it would be copied from postgresql.conf.
    if len(value) > 1 and value[0] == value[-1] == "'":
        value = value[1:-1].replace("''", "'")
    escaped = value.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n")
    return f"{name} = '{escaped}'"
