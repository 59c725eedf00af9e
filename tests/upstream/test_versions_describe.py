"""The describe commands print what each other version of psql prints."""

import pytest

from tests.support.describe import SCRIPTS, assert_same_as_psql, zoo

# Each server, and the versions of psql to be against it: its own, and some newer ones.
CLIENTS = {"15": ("15", "16", "18.3"), "16": ("16", "17"), "17": ("17", "18.6"), "18.6": ("18.6",)}


@pytest.fixture(scope="module", params=CLIENTS)
def server_and_database(request):
    with zoo(request.param) as conninfo:
        yield request.param, conninfo


@pytest.mark.parametrize("name", SCRIPTS)
def test_output_is_that_psqls(server_and_database, name):
    server, conninfo = server_and_database
    for client in CLIENTS[server]:
        assert_same_as_psql(client, conninfo, SCRIPTS[name])
