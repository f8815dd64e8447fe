"""Flower's own programs, run as child processes through their public command lines."""

import json
import os
import signal
import socket
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_public_key,
)

from fedward.errors import FedwardError
from fedward.link.identity import Identity
from fedward.system.files import write_whole
from fedward.system.service import ServiceSettings, end_after

LOOPBACK = "127.0.0.1"
ADVERT = "advert"
"""The query to which a hospital replies with what it holds."""
GRACE_SECONDS = 10
STDERR = 2

Process = subprocess.Popen[bytes]


class FlowerSettings(ServiceSettings):
    """The settings of a service that runs Flower's programs."""

    flower_home: Path
    """For the files of Flower's programs, a copy of the key among them."""


def end_with_children(settings: ServiceSettings) -> None:
    """Let SIGTERM unwind this process, and a broken lifeline end all that it has started."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def cut() -> None:
        os.read(0, 1)
        os.killpg(os.getpid(), signal.SIGKILL)  # the launcher gives each service its own group

    if settings.lifeline:
        end_after(cut)


class Programs:
    """Starts Flower's programs, with their files in `home`."""

    def __init__(self, home: Path) -> None:
        self.home = home
        home.mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def environment(self) -> dict[str, str]:
        """Importing `fedward` has switched off Flower's calls to the outside in this one."""
        path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        fixed = {
            "PATH": path,
            "FLWR_HOME": str(self.home),
            "no_proxy": "*",
            "PYTHONUNBUFFERED": "1",
        }
        return {"FLWR_LOG_LEVEL": "WARNING", **os.environ, **fixed}

    @contextmanager
    def running(self, *command: object) -> Iterator[Process]:
        """A child process that is ended when the block is left."""
        process = subprocess.Popen(
            [str(word) for word in command],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=STDERR,
        )
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@dataclass(frozen=True)
class SuperLink:
    """A SuperLink on loopback, and the `flwr` command pointed at it."""

    programs: Programs
    address: str
    processes: tuple[Process, ...]

    def register(self, name: str, pem: bytes) -> int:
        """Admit the holder of a public key. Returns its node's id."""
        file, key = self.programs.home / f"{name}.pub", load_pem_public_key(pem)
        file.write_bytes(key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH))
        return int(self._flwr("supernode", "register", str(file), "--name", name)["node-id"])

    def unregister(self, node: int) -> None:
        """Stop admitting the node with this id."""
        self._flwr("supernode", "unregister", str(node))

    @contextmanager
    def run(self, server_app: str, client_app: str) -> Iterator[Process]:
        """A process that lasts as long as the ServerApp. The apps are `module:name`, so their
        bundle holds no code: it names what is installed at each end."""
        bundle = self.programs.home / "fedward"
        bundle.mkdir(exist_ok=True)
        (bundle / "pyproject.toml").write_text(
            '[project]\nname = "fedward"\nversion = "1.0.0"\n'
            '[tool.flwr.app]\npublisher = "fedward"\n'
            f'[tool.flwr.app.components]\nserverapp = "{server_app}"\nclientapp = "{client_app}"\n'
        )
        # The stream is the only way out for the ServerApp's log.
        with self.programs.running("flwr", "run", bundle, "--stream") as process:
            yield process

    def _flwr(self, *arguments: str) -> dict[str, str]:
        command = ["flwr", *arguments, "--format", "json"]
        done = subprocess.run(command, env=self.programs.environment, capture_output=True)
        answer: dict[str, str] = json.loads(done.stdout or "{}")
        if not answer.get("success"):
            reason = answer.get("error-message") or done.stderr.decode()
            raise FedwardError(f"`flwr {' '.join(arguments[:2])}` failed: {reason}")
        return answer


@contextmanager
def superlink(programs: Programs, tls: Path) -> Iterator[SuperLink]:
    """It admits registered nodes only. `tls` is an identity's folder, good for loopback."""
    port, ca = spare_port(), tls / "ca.pem"
    address = f"{LOOPBACK}:{port}"
    (programs.home / "config.toml").write_text(
        '[superlink]\ndefault = "fedward"\n[superlink.fedward]\n'
        f'address = "{address}"\nroot-certificates = {json.dumps(str(ca), ensure_ascii=False)}\n'
    )
    with programs.running(
        *("flower-superlink", "--host", LOOPBACK, "--port", port, "--enable-supernode-auth"),
        *("--ssl-ca-certfile", ca, "--ssl-certfile", tls / "cert.pem"),
        *("--ssl-keyfile", tls / "key.pem"),
        # Left to itself, it would start its SuperExec outside this process group.
        *("--isolation", "process"),
    ) as link:
        while not listening(address):
            if link.poll() is not None:
                raise FedwardError("Flower's SuperLink could not start")
            time.sleep(0.1)
        with programs.running(
            *("flower-superexec", "--runtime-api-address", address, "--root-certificates", ca),
            *("--parent-pid", link.pid),
        ) as executor:
            yield SuperLink(programs, address, (link, executor))


@contextmanager
def supernode(
    programs: Programs, identity: Identity, address: str, *more: str
) -> Iterator[Process]:
    """A SuperNode that signs in at `address` with the hospital's key."""
    key, ca = programs.home / "key", programs.home / "ca.pem"
    secret = identity.private_key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    write_whole(key, secret, mode=0o600)
    write_whole(ca, identity.ca)
    with programs.running(
        *("flower-supernode", "--superlink", address, "--root-certificates", ca),
        *("--auth-supernode-private-key", key, "--host", LOOPBACK, "--port", spare_port(), *more),
    ) as process:
        yield process


def host_and_port(address: str) -> tuple[str, int]:
    """The parts of `HOST:PORT`. An IPv6 host loses its brackets."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise FedwardError(f'"{address}" is not an address. Give HOST:PORT.')
    return host.strip("[]"), int(port)


def listening(address: str) -> bool:
    """Whether `HOST:PORT` accepts a connection."""
    try:
        socket.create_connection(host_and_port(address), timeout=5).close()
    except OSError:
        return False
    return True


def spare_port() -> int:
    """A loopback port that is free at this moment."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])
