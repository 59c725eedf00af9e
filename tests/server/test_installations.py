"""The order of choice, among stand-ins that have only a version."""

import pytest

from pgregress.host import conda, installations
from pgregress.model.errors import HarnessError
from pgregress.model.progress import Progress


@pytest.fixture
def machine(scratch_place, monkeypatch):
    """A function that adds a packaged version to a machine that has none."""
    monkeypatch.setenv("PGREGRESS_CACHE", str(scratch_place / "cache"))
    monkeypatch.setenv("PATH", str(scratch_place / "path"))
    monkeypatch.setattr(installations, "_PACKAGED", [f"{scratch_place}/[0-9]*"])

    def add(version, folder=None, programs=("postgres", "initdb")):
        (bindir := scratch_place / (folder or version)).mkdir()
        for program in programs:
            (bindir / program).write_text(f"#!/bin/sh\necho 'PostgreSQL {version} (Some 1.0)'\n")
            (bindir / program).chmod(0o755)
        return bindir

    monkeypatch.setattr(conda, "install", lambda version, _: add(f"{version}.99"))
    return add


def chosen(pg=None, bindir=None):
    return installations.choose_installation(bindir, pg, Progress()).version


def test_the_order_is_bindir_version_path_newest(machine):
    old = machine("14.2")
    machine("17.9")
    machine("17.10")
    assert chosen() == "17.10"
    machine("17.1", "path", ("postgres", "initdb", "pg_config"))
    assert chosen() == chosen("17") == "17.1"
    assert chosen("17.10") == "17.10"
    assert chosen("17", old) == "14.2"


def test_what_the_machine_lacks_is_installed(machine):
    machine("16.4", "path", ("pg_config",))  # only a client
    machine("12.1")
    assert chosen() == "18.99"
    assert chosen("16") == "16.99"


@pytest.mark.parametrize("pg", ["latest", "18.3.1", "../18", "9.6"])
def test_a_bad_version_is_named(machine, pg):
    with pytest.raises(HarnessError, match=pg):
        chosen(pg)


def test_a_prefix_given_as_bindir_gets_a_hint(machine):
    prefix = machine("18.0", "bin").parent
    with pytest.raises(HarnessError, match=f"try {prefix}/bin"):
        chosen(bindir=prefix)
