"""This module gives the libpq that comes with psycopg's binary package.

psycopg itself may have chosen the system's libpq, which can be too old, and words errors otherwise.
"""

import ctypes
import sys
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import psycopg  # noqa: F401  (Its binary package refuses to load before it.)
from psycopg_binary import pq as bundled  # type: ignore[attr-defined]  # It has no stubs.

pq: Any = bundled

# Each function has the type of its result, and then those of its arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "PQdsplen": (c_int, c_char_p, c_int),
    "PQfreemem": (None, c_void_p),
    "PQmblen": (c_int, c_char_p, c_int),
    "PQresultMemorySize": (c_size_t, c_void_p),
    "PQresultVerboseErrorMessage": (c_void_p, c_void_p, c_int, c_int),
    "PQsendPipelineSync": (c_int, c_void_p),
    "PQsetErrorContextVisibility": (c_int, c_void_p, c_int),
    "PQsetErrorVerbosity": (c_int, c_void_p, c_int),
    "pg_char_to_encoding": (c_int, c_char_p),
    "pg_encoding_to_char": (c_char_p, c_int),
}


def _load() -> ctypes.CDLL:
    path = pq.__file__
    if sys.platform == "win32":
        # Windows does not look for a symbol in the libraries that a library depends on.
        path = str(next(Path(path).parents[1].glob("psycopg_binary.libs/libpq*.dll")))
    library = ctypes.CDLL(path)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


c = _load()  # This has the C functions that psycopg does not wrap.
