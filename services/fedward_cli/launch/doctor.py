"""What this machine has of what Fedward needs."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fedward.client import Client, default_home
from fedward.errors import FedwardError
from fedward.models.cards import card_named
from fedward.models.plugins import find_plugin, plugin_files
from fedward.models.strategies import strategy_named
from fedward.spec.experiment import data_dir
from fedward_cli.launch.embedded import free_port
from fedward_data.downloads import PUBLIC_DATA

GIB = 2**30
EMBEDDED_GIB = 2
"""Five embedded hospitals that train a network."""


@dataclass(frozen=True)
class CheckResult:
    """One line of `fedward doctor`."""

    check: str
    state: Literal["ok", "note", "problem"]
    """A note is something that only some uses need."""
    detail: str


def examine(home: Path | None, port: int) -> list[CheckResult]:
    """Run every check. The port is checked only if no federation is running well."""
    federation = _federation(home)
    ports = [] if federation.state == "ok" else [_port(port)]
    machine = _machine(home or default_home())
    return [*machine, *_docker(), federation, *ports, *_data(), *_plugins()]


def _machine(home: Path) -> Iterator[CheckResult]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / GIB
    detail = f"{memory:.0f} GiB and {os.cpu_count()} cores; a simulation needs {EMBEDDED_GIB} GiB"
    yield CheckResult("memory", "ok" if memory >= EMBEDDED_GIB else "problem", detail)
    folder = next(each for each in (home.absolute(), *home.absolute().parents) if each.exists())
    free = shutil.disk_usage(folder).free / GIB
    writable = os.access(folder, os.W_OK)
    detail = f"{free:.1f} GiB free for {home}"
    if not writable:
        detail = f"cannot write to {folder}: choose another --home"
    yield CheckResult("disk", "ok" if writable and free >= 1 else "problem", detail)


def _docker() -> Iterator[CheckResult]:
    def ask(*words: str) -> str | None:
        try:
            return subprocess.check_output(
                ["docker", *words], text=True, stderr=subprocess.DEVNULL, timeout=20
            ).strip()
        except (OSError, subprocess.SubprocessError):
            return None

    if not shutil.which("docker"):
        yield CheckResult("docker", "note", "not installed; only `make up` needs it")
        return
    engine = ask("version", "--format", "{{.Server.Version}}")
    if engine:
        memory = int(ask("info", "--format", "{{.MemTotal}}") or 0) / GIB
        yield CheckResult("docker", "ok", f"engine {engine}, with {memory:.0f} GiB")
    else:
        yield CheckResult("docker", "note", "the engine is not running, or you may not use it")
    compose = ask("compose", "version", "--short")
    detail = compose or "the plugin is missing; `make up` needs it"
    yield CheckResult("compose", "ok" if compose else "note", detail)


def _federation(home: Path | None) -> CheckResult:
    try:
        client = Client.find(home)
        hospitals = client.hospitals()
    except FedwardError as error:
        return CheckResult("federation", "note", str(error))
    offline = ", ".join(each.name for each in hospitals if not each.online)
    if offline:
        return CheckResult("federation", "problem", f"at {client.url}, but offline: {offline}")
    detail = f"at {client.url}, with {len(hospitals)} hospitals online"
    return CheckResult("federation", "ok", detail)


def _port(port: int) -> CheckResult:
    try:
        return CheckResult("port", "ok", f"{free_port(port)} is free")
    except FedwardError as error:
        return CheckResult("port", "note", str(error))


def _data() -> Iterator[CheckResult]:
    for name, public in PUBLIC_DATA.items():
        folder = data_dir() / public.folder
        if any(folder.glob("*")):
            yield CheckResult(name, "ok", str(folder))
        else:
            detail = f"not in {data_dir()}. Get it with: fedward data fetch {name}"
            yield CheckResult(name, "note", detail)


def _plugins() -> Iterator[CheckResult]:
    for name, file in plugin_files().items():
        try:
            is_strategy = find_plugin(name, "strategy", built_in=False)
            load = strategy_named if is_strategy else card_named
            load(name)
        except FedwardError as error:
            yield CheckResult(f"plugin {name}", "problem", str(error))
        else:
            yield CheckResult(f"plugin {name}", "ok", str(file))
