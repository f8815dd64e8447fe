"""An embedded federation: the same services as in Docker, as local processes on SQLite."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Lock, Thread
from typing import IO

from fedward.client import Client, UnreachableError
from fedward.errors import FedwardError
from fedward.link import Runtime
from fedward.link.identity import AGGREGATOR
from fedward.link.programs import LOOPBACK, host_and_port
from fedward.models.methods.averaging import AVERAGING
from fedward_cli.launch import Deadline
from fedward_cli.launch.home import Home

STARTUP_SECONDS = 180


@dataclass
class Service:
    """A process that runs a module, with its settings in the environment."""

    module: str
    settings: Mapping[str, object]
    log: IO[bytes] | None
    process: subprocess.Popen[bytes] = field(init=False)

    def start(self) -> None:
        """In a process group of its own. It ends by itself once its standard input closes."""
        named = {f"FEDWARD_{name.upper()}": str(value) for name, value in self.settings.items()}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", self.module],
            env=os.environ | named | {"FEDWARD_LIFELINE": "1"},
            stdin=subprocess.PIPE,
            stdout=self.log,
            stderr=self.log,
            start_new_session=True,
        )

    def kill(self) -> None:
        """Every write is a transaction, so nothing needs a gentler end."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


class Embedded:
    """The services of one home folder, and a client of its control."""

    def __init__(
        self, home: Home, port: int, log: IO[bytes] | None, database_url: str | None
    ) -> None:
        self.home = home
        self.services: dict[str, Service] = {}
        self.link = f"{LOOPBACK}:{free_port(0)}"
        self._sites: list[str] = []
        self._log = log
        self._lock = Lock()
        self._ended = Event()

        url, tokens = f"http://{LOOPBACK}:{port}", home.tokens()
        home.remember(FEDWARD_URL=url)
        self.client = Client(url, tokens["FEDWARD_TOKEN"])
        self._control = {name.removeprefix("FEDWARD_"): token for name, token in tokens.items()} | {
            "host": LOOPBACK,
            "port": port,
            "database_url": database_url or home.database_url("control"),
        }
        self._aggregator = {
            "control_url": url,
            "internal_token": tokens["FEDWARD_INTERNAL_TOKEN"],
            "identity": str(home.identity(AGGREGATOR)),
        }

    def start(
        self,
        sites: Sequence[str],
        preload: Sequence[str] = AVERAGING.preloads,
        runtime: Runtime = "warm",
        publish: str | None = None,
    ) -> None:
        """Start every service, without waiting. `publish` is where remote hospitals may dial."""
        self._aggregator["listen"] = f"{self.link},{publish}" if publish else self.link
        self._sites = self.home.prepare(sites)
        self.home.database("").parent.mkdir(exist_ok=True)
        if runtime == "warm":
            self._start_warm(preload)
        else:
            self._start_superlink()
        self.start_control()

    def start_control(self) -> None:
        """By itself, control serves what is stored."""
        self._launch("control", "fedward_control", self._control)

    def wait_until_online(self) -> None:
        """From then on, a service that dies is started again."""
        deadline = Deadline(STARTUP_SECONDS)
        while not self._all_online():
            for name, service in self.services.items():
                if service.process.poll() is not None:
                    raise FedwardError(f"the {name} service could not start{self._last_words()}")
            deadline.pause(f"the hospitals did not come online{self._last_words()}")
        Thread(target=self._supervise, daemon=True).start()

    def stop(self) -> None:
        """Kill every service, and start none again."""
        with self._lock:
            self._ended.set()
            for service in self.services.values():
                service.kill()
        self.client.http.close()

    def _start_warm(self, preload: Sequence[str]) -> None:
        sites = json.dumps([self.home.site_settings(name) for name in self._sites])
        host = {"aggregator": self.link, "sites": sites, "preload": json.dumps(preload)}
        self._launch("hospitals", "fedward_hospital.node.host", host)
        self._launch("aggregator", "fedward_aggregator", self._aggregator)

    def _start_superlink(self) -> None:
        flower = self.home.root / "flower"
        hosts = [host_and_port(each)[0] for each in self._aggregator["listen"].split(",")]
        hub = {"flower_home": flower / AGGREGATOR, "tls": self.home.certify_gateway(hosts)}
        self._launch("aggregator", "fedward_aggregator.superlink", self._aggregator | hub)
        for name in self._sites:
            node = {"aggregator": self.link, "flower_home": flower / name}
            self._launch(name, "fedward_hospital.supernode", self.home.site_settings(name) | node)

    def _launch(self, name: str, module: str, settings: Mapping[str, object]) -> None:
        service = Service(module, settings, self._log)
        service.start()
        self.services[name] = service

    def _all_online(self) -> bool:
        with suppress(UnreachableError):
            online = {site.name for site in self.client.hospitals(reference=True) if site.online}
            return online >= set(self._sites)
        return False

    def _supervise(self) -> None:
        while not self._ended.wait(0.2):
            with self._lock:
                for service in self.services.values():
                    if not self._ended.is_set() and service.process.poll() is not None:
                        service.kill()
                        service.start()

    def _last_words(self) -> str:
        if self._log is None:
            return "; its last words are above"
        lines = Path(self._log.name).read_text(errors="replace").splitlines()
        return ". The log ends with:\n" + "\n".join(lines[-5:])


@contextmanager
def embedded(
    root: Path, port: int = 0, quiet: bool = True, database_url: str | None = None
) -> Iterator[Embedded]:
    """A federation in this home, ready to be started. `quiet` sends its log to a file there."""
    home = Home(root.absolute())
    port = free_port(port)
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home.root / "services.log").open("ab") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FedwardError(
                f"another federation is running in {home.root}. Use it with `fedward load` and "
                "`fedward run`, stop it, or choose another folder with --home."
            ) from None
        log.truncate(0)
        federation = Embedded(home, port, log if quiet else None, database_url)
        try:
            yield federation
        finally:
            federation.stop()


def free_port(port: int) -> int:
    """This port if it is free, or for 0, any free one."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise FedwardError(
            f"cannot listen on port {port} ({os.strerror(error.errno or 0)}). Stop what uses it, "
            "or choose another with --port."
        ) from None
