"""Loads psycopg's libpq wrapper without the driver on top of it, which is slow and unused."""

import sys
from importlib.util import find_spec, module_from_spec


def defer_driver() -> None:
    """Has `psycopg/__init__.py` run only if one of its names is asked for.

    For a process that is ours alone: a host program may expect the package to be whole.
    """
    spec = None if "psycopg" in sys.modules else find_spec("psycopg")
    if spec is None or (loader := spec.loader) is None:
        return
    package = sys.modules["psycopg"] = module_from_spec(spec)

    def load_driver(name: str) -> object:
        if find_spec(f"psycopg.{name}"):
            raise AttributeError(name)  # a submodule, which the import system goes on to load
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = load_driver
