"""TEMP"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pgregress.server.account import server_account
from pgregress.server.endpoint import Database, Endpoint, Recovery
from pgregress.server.installations import choose_installation
from pgregress.server.private.cluster import Cluster, Launch
from pgregress.server.private.configuration import configuration
from pgregress.server.private.scratch import Scratch
from pgregress.server.private.templates import open_template


class Own(Endpoint):
    @contextmanager
    def database(self, snapshot=None, scripts=()):
        self.cluster.wait()
        a = self.cluster.address
        yield Database(a.conninfo(self.dbname), a.env(), self.dbname, "private", self.archive.server_version, self.archive.platform, True, self.inst.bindir)

    def recover(self):
        return Recovery(False)


@contextmanager
def private_endpoint(spec, progress, snapshot):
    e = Own(spec, progress)
    e.inst = inst = choose_installation(spec.bindir, spec.pg, progress)
    account = server_account()
    e.archive = open_template(inst, spec, account, progress)
    scratch = Scratch(account)
    e.cluster = Cluster(scratch.path, account, Launch(inst.bindir / "postgres", configuration(spec, {})))
    try:
        e.cluster.launch(e.archive)
        yield e
    finally:
        e.cluster.postmaster.close()
        scratch.remove()
