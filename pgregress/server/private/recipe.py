"""Everything that decides what a private server is, worked out before it starts."""

import shutil
from pathlib import Path
from typing import NamedTuple

from pgregress.host.account import Account, server_account
from pgregress.host.cache import key_of
from pgregress.host.files import build_stamp
from pgregress.model.errors import harness_error
from pgregress.model.options import Options
from pgregress.model.progress import Progress
from pgregress.server.installations import Installation, choose_installation
from pgregress.server.private.cluster import Launch
from pgregress.server.private.configuration import configuration, preloaded
from pgregress.server.private.extension import binaries
from pgregress.server.staging import LIBRARY_SUFFIXES


class Recipe(NamedTuple):
    options: Options
    installation: Installation
    account: Account
    launch: Launch
    libdir: Path | None

    @classmethod
    def of(cls, options: Options, progress: Progress) -> "Recipe":
        if options.valgrind and not shutil.which("valgrind"):
            raise harness_error("--valgrind needs Valgrind on PATH", "install it")
        installation = choose_installation(options.bindir, options.pg, progress)
        account = server_account()
        found = binaries(installation, options.extension_dir, account)
        settings = configuration(options, found.search_paths)
        launch = Launch(found.program, settings, options.port, options.valgrind)
        return cls(options, installation, account, launch, found.libdir)

    def process_key(self) -> str:
        """Differs when a running server would have to be restarted, but for its port."""
        launch, libdir = self.launch, self.installation.pkglibdir or Path()
        libraries = [
            build_stamp(libdir / (name.removeprefix("$libdir/") + suffix))
            for name in preloaded(launch.settings)
            for suffix in ("", *LIBRARY_SUFFIXES)
        ]
        binary = self.installation.fingerprint, launch.program, launch.valgrind
        return key_of(binary, launch.settings, libraries)

    def snapshot_key(self, key: str) -> str:
        """Adds to `key` all on the server's side that could change what scripts leave behind."""
        sharedir = self.installation.sharedir
        folders = (self.installation.pkglibdir, sharedir and sharedir / "extension")
        installed = [
            build_stamp(file) for each in folders if each for file in sorted(each.glob("*"))
        ]
        return key_of(key, self.process_key(), installed)
