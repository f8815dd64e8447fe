"""An embedded federation: the same services as in Docker, as local processes on SQLite."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import time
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
        self,
        home: Home,
        port: int,
        log: IO[bytes] | None,
        database_url: str | None,
        runtime: Runtime,
    ) -> None:
        self.home = home
        self.runtime = runtime
        self.services: dict[str, Service] = {}
        self.link = f"{LOOPBACK}:{free_port(0)}"
        self._log = log
        self._lock = Lock()
        self._ended = Event()

        url, tokens = f"http://{LOOPBACK}:{port}", home.secrets(home.env_file)
        home.remember(home.env_file, {"FEDWARD_URL": url})
        self.client = Client(url, tokens["FEDWARD_TOKEN"])
        self._control = {name.removeprefix("FEDWARD_"): token for name, token in tokens.items()} | {
            "host": LOOPBACK,
            "port": port,
            "database_url": database_url or home.database_url("control"),
        }
        self._aggregator = {
            "control_url": url,
            "internal_token": tokens["FEDWARD_INTERNAL_TOKEN"],
            "listen": self.link,
            "identity": home.identity(AGGREGATOR),
        }

    def publish(self, address: str) -> None:
        """Before `start`: let the aggregator listen here too, for hospitals on other machines."""
        self._aggregator["listen"] = f"{self.link},{address}"

    def start(self, sites: Sequence[str], preload: Sequence[str] = AVERAGING.preloads) -> None:
        """Start every service, without waiting for them."""
        self._sites = self.home.prepare(sites)
        self.home.database("").parent.mkdir(exist_ok=True)
        linked = self._warm(preload) if self.runtime == "warm" else self._superlink()
        control = Service("fedward_control", self._control, self._log)
        for name, service in (linked | {"control": control}).items():
            service.start()
            self.services[name] = service

    def _warm(self, preload: Sequence[str]) -> dict[str, Service]:
        hospitals = {
            "aggregator": self.link,
            "sites": json.dumps([self.home.site_settings(name) for name in self._sites]),
            "preload": json.dumps(preload),
        }
        return {
            "hospitals": Service("fedward_hospital.node.host", hospitals, self._log),
            "aggregator": Service("fedward_aggregator", self._aggregator, self._log),
        }

    def _superlink(self) -> dict[str, Service]:
        home, flower = self.home, self.home.root / "flower"
        hosts = [host_and_port(each)[0] for each in str(self._aggregator["listen"]).split(",")]
        tls = home.certify_gateway(hosts)
        hub = self._aggregator | {"flower_home": flower / AGGREGATOR, "tls": tls}
        services = {"aggregator": Service("fedward_aggregator.superlink", hub, self._log)}
        for name in self._sites:
            node = home.site_settings(name) | {
                "aggregator": self.link,
                "flower_home": flower / name,
            }
            services[name] = Service("fedward_hospital.supernode", node, self._log)
        return services

    def start_control(self) -> None:
        """Only control, to read what is stored."""
        self.services["control"] = Service("fedward_control", self._control, self._log)
        self.services["control"].start()
        self._sites = []
        self.wait_until_online()

    def wait_until_online(self) -> None:
        """From then on, a service that dies is started again."""
        deadline = time.monotonic() + STARTUP_SECONDS
        while not self._all_online():
            for name, service in self.services.items():
                if service.process.poll() is not None:
                    raise FedwardError(f"the {name} service could not start{self._last_words()}")
            if time.monotonic() > deadline:
                raise FedwardError(f"the hospitals did not come online{self._last_words()}")
            time.sleep(0.05)
        Thread(target=self._supervise, daemon=True).start()

    def stop(self) -> None:
        """Kill every service, and start none again."""
        with self._lock:
            self._ended.set()
            for service in self.services.values():
                service.kill()
        self.client.http.close()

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
    root: Path,
    port: int = 0,
    quiet: bool = True,
    database_url: str | None = None,
    runtime: Runtime = "warm",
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
        federation = Embedded(home, port, log if quiet else None, database_url, runtime)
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
