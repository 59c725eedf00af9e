import os
import shutil
import signal
import socket

import pytest

from pgregress.model.errors import HarnessError
from pgregress.model.options import Options
from pgregress.model.progress import Progress
from pgregress.server.admin import Admin
from pgregress.server.base import LeaseRequest
from pgregress.server.factory import open_server
from pgregress.server.private import archives
from pgregress.server.private.cluster import Cluster
from pgregress.wire.errors import ConnectError
from tests.support.postgres import private_server, query


@pytest.fixture
def opened_server(bindir):
    with open_server(Options(bindir=bindir), Progress()) as opened:
        yield opened


@pytest.fixture
def in_own_cache(bindir, own_cache, monkeypatch):
    monkeypatch.setenv("PGREGRESS_CACHE", str(own_cache))
    return own_cache


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def show(database, *names):
    return [query(database.conninfo, f"SHOW {name}")[0][0] for name in names]


def test_it_has_pg_regress_settings_and_no_tcp(server):
    names = "fsync", "listen_addresses", "max_prepared_transactions", "server_encoding"
    assert show(server, *names) == ["off", "", "2", "UTF8"]
    assert os.stat(server.conninfo["host"]).st_mode & 0o077 == 0


def test_settings_come_from_files_then_flags(tmp_path):
    file = tmp_path / "windows.conf"
    file.write_bytes(
        b"\xef\xbb\xbfwork_mem = 5MB\r\ngeqo = off\r\nlisten_addresses = 'localhost'\r\n"
        b"shared_preload_libraries = 'auto_explain'"
    )
    settings = ("work_mem", "6MB"), ("my.text", "it's a \\"), ("my.quoted", "'a b'")
    choices = {"config_files": (file,), "settings": settings, "preload": ("pg_stat_statements",)}
    with private_server(**choices) as db:
        assert show(db, "work_mem", "geqo", "listen_addresses") == ["6MB", "off", ""]
        assert show(db, "my.text", "my.quoted") == ["it's a \\", "a b"]
        assert show(db, "shared_preload_libraries") == ["auto_explain,pg_stat_statements"]


def test_the_database_has_the_chosen_name_encoding_and_extensions():
    with private_server(dbname='Odd "one"', encoding="LATIN1", extensions=("earthdistance",)) as db:
        assert query(db.conninfo, "SELECT current_database()") == [('Odd "one"',)]
        assert show(db, "server_encoding") == [db.env["PGCLIENTENCODING"]] == ["LATIN1"]
        assert query(db.conninfo, "SELECT cube(1)") == [("(1)",)]


@pytest.mark.parametrize(
    ("choices", "reason"),
    [
        ({"settings": (("work_mem", "lots"),)}, 'invalid value for parameter "work_mem"'),
        ({"settings": (("listen_addresses", "localhost"),)}, "use --port"),
        ({"settings": (("a = 1\nb", "2"),)}, "not the name of a setting"),
        ({"preload": ("absent",)}, 'could not access file "absent"'),
        ({"extensions": ("absent",)}, 'cannot create extension "absent"'),
        ({"locale": "xx_XX"}, "xx_XX"),
        ({"dbname": "n" * 64}, "longer than 63 bytes"),
        ({"dsn": ""}, "the DSN is empty"),
        ({"use_existing": True}, "name it with --dsn"),
    ],
)
def test_a_server_that_cannot_be_had_gives_the_reason(choices, reason):
    with pytest.raises(HarnessError, match=reason), private_server(**choices):
        pass


def test_the_port_needs_the_generated_password():
    with private_server(port=0, settings=(("log_statement", "all"),)) as db:
        assert show(db, "listen_addresses") == ["127.0.0.1"]
        by_port = {**db.conninfo, "host": "127.0.0.1"}
        with pytest.raises(ConnectError, match="password"):
            query({**by_port, "password": "guess"}, "SELECT 1")
        with Admin(by_port, db.env) as admin:
            password = admin.connect().pg.password.decode()
            log = admin.value("SELECT pg_read_file('../server.log')")
        assert "ALTER ROLE" in log
        assert password not in log + repr(dict(db.env)) + db.description
        assert os.stat(db.env["PGPASSFILE"]).st_mode & 0o077 == 0


def test_a_taken_port_that_the_user_named_fails(taken_port):
    with pytest.raises(HarnessError, match="is not free"), private_server(port=taken_port):
        pass


def test_a_taken_port_that_we_chose_is_replaced(taken_port, monkeypatch):
    choose = Cluster._choose_port

    def lose_the_race(cluster):
        monkeypatch.setattr(Cluster, "_choose_port", choose)
        cluster.address = cluster.address._replace(port=taken_port)

    monkeypatch.setattr(Cluster, "_choose_port", lose_the_race)
    with private_server(port=0) as db:
        assert show(db, "port") == [db.env["PGPORT"]] != [str(taken_port)]


def test_nothing_passes_from_one_database_to_the_next(opened_server):
    for _ in range(2):
        with opened_server.lease(LeaseRequest()) as lease:
            db = lease.database
            assert show(db, "geqo") == ["on"]
            query(db.conninfo, "CREATE ROLE r; CREATE TABLE t (); ALTER ROLE ALL SET geqo = off")


def test_a_dead_postmaster_is_restarted_with_its_data(opened_server):
    with opened_server.lease(LeaseRequest()) as lease:
        db = lease.database
        query(db.conninfo, "CREATE TABLE t AS SELECT 1")
        [(pid,)] = query(db.conninfo, "SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)")
        os.kill(int(pid), signal.SIGKILL)
        assert lease.recover().up
        assert query(db.conninfo, "TABLE t") == [("1",)]


def test_the_log_is_read_by_backend(opened_server):
    with opened_server.lease(LeaseRequest()) as lease:
        db = lease.database
        with Admin(db.conninfo, {}) as one, Admin(db.conninfo, {}) as other:
            one.attempt("SELECT\n  1/0")
            other.attempt("SELECT missing")
            pid = one.connect().pg.backend_pid
            os.kill(pid, signal.SIGKILL)
        assert lease.recover().up
        assert db.log.crashed_pids() == {pid}
        text = "\n".join(db.log.lines_about({pid}))
    assert "STATEMENT:  SELECT\n\t  1/0" in text
    assert "terminated by signal 9" in text
    assert "missing" not in text


def test_a_snapshot_holds_tablespaces_statistics_and_its_blob(in_own_cache, bindir):
    options = Options(bindir=bindir, settings=(("allow_in_place_tablespaces", "on"),))
    saved = LeaseRequest(snapshot="key")
    with open_server(options, Progress(), snapshot="key") as first, first.lease(saved) as lease:
        conninfo = lease.database.conninfo
        assert lease.restored is None
        query(conninfo, "CREATE TABLESPACE space LOCATION ''")
        query(conninfo, "CREATE TABLE t TABLESPACE space AS SELECT generate_series(1, 3)")
        lease.save_snapshot("key", b"blob\n")
        query(conninfo, "DROP TABLE t")

    with open_server(options, Progress(), snapshot="key") as second:
        with second.lease(saved) as lease:
            assert lease.restored == b"blob\n"
            counts = "SELECT (SELECT count(*) FROM t), n_tup_ins FROM pg_stat_user_tables"
            assert query(lease.database.conninfo, counts) == [("3", "3")]
        with second.lease(LeaseRequest()) as lease:
            assert lease.restored is None

    with (
        open_server(Options(bindir=bindir), Progress(), snapshot="key") as other_settings,
        other_settings.lease(saved) as lease,
    ):
        assert lease.restored is None


@pytest.mark.parametrize("is_private", [True, False], ids=["private", "on a DSN"])
def test_several_leases_can_be_held_at_once(is_private, bindir, dsn):
    options = Options(bindir=bindir) if is_private else Options(dsn=dsn, dbname="leased")
    with open_server(options, Progress()) as server:
        with server.lease(LeaseRequest()) as kept:
            with server.lease(LeaseRequest()) as given_back:
                for lease, value in ((kept, 1), (given_back, 2)):
                    query(lease.database.conninfo, f"CREATE TABLE t AS SELECT {value}")
                assert query(given_back.database.conninfo, "TABLE t") == [("2",)]
            with server.lease(LeaseRequest()) as third:
                assert query(third.database.conninfo, "SELECT to_regclass('t')") == [(None,)]
            assert query(kept.database.conninfo, "TABLE t") == [("1",)]
        assert server.warnings == []


@pytest.mark.parametrize("unseen", [False, True], ids=["written to", "with its time unchanged"])
def test_a_damaged_template_is_built_again(in_own_cache, unseen):
    with private_server():
        pass
    for file in in_own_cache.glob("clusters/*.cluster"):
        before = file.stat()
        with file.open("r+b") as damaged:
            damaged.seek(1 << 20)
            damaged.write(b"\xff" * (8 << 20))
        if unseen:
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with private_server() as db:
        assert query(db.conninfo, "SELECT count(*) > 0 FROM pg_proc") == [("t",)]


def test_the_least_recently_used_archive_goes_first(tmp_path, monkeypatch):
    monkeypatch.setenv("PGREGRESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(archives, "MAX_BYTES", 2_500_000)
    (data := tmp_path / "data").mkdir()

    def is_cached(key):
        archive = archives.open_archive(key)
        return archive is not None and archive.tar.close() is None

    for key in "abc":
        archives.save_archive(key, data, ("18", "any"), bytes(1_000_000))
        assert is_cached("a")
    assert [is_cached(key) for key in "abc"] == [True, False, True]


def test_it_starts_without_a_tar_program(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda program: None)
    with private_server() as db:
        assert query(db.conninfo, "SELECT 1") == [("1",)]


def test_a_cache_that_others_can_write_to_is_refused(tmp_path, bindir, monkeypatch):
    tmp_path.chmod(0o777)
    monkeypatch.setenv("PGREGRESS_CACHE", str(tmp_path))
    with pytest.raises(HarnessError, match="another user can write"), private_server():
        pass
