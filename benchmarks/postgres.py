"""A throw-away Postgres server on a unix socket, with its default durability."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

# Postgres refuses to run as root.
USER = "postgres" if os.geteuid() == 0 else None


@dataclass(frozen=True)
class Postgres:
    folder: Path

    def run(self, program: str, *arguments: str | Path) -> None:
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        command = [programs / program, *arguments]
        subprocess.run(command, user=USER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        options = f"-c listen_addresses='' -k {self.folder}"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self) -> None:
        """As in a crash: it recovers from its log at the next start."""
        self.run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_database(self) -> str:
        name = f"db_{uuid4().hex}"
        self.run("createdb", "-h", self.folder, "-U", "fedward", name)
        return f"postgresql://fedward@/{name}?host={self.folder}"


@contextmanager
def postgres_server() -> Iterator[Postgres]:
    with TemporaryDirectory(prefix="fedward-postgres-") as folder:
        if USER:
            shutil.chown(folder, USER)
        server = Postgres(Path(folder))
        server.run(
            "initdb", "-D", "data", "-U", "fedward", "-A", "trust", "-E", "UTF8", "--no-sync"
        )
        server.start()
        try:
            yield server
        finally:
            server.stop()
