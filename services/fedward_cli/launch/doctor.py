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
    check: str
    state: Literal["ok", "note", "problem"]
    """A note is something that only some uses need."""
    detail: str


def examine(home: Path | None, port: int) -> list[CheckResult]:
    federation = _federation(home)
    ports = [] if federation.state == "ok" else [_port(port)]
    return [
        *_machine(home or default_home()),
        *_docker(),
        federation,
        *ports,
        *_data(),
        *_plugins(),
    ]


def _machine(home: Path) -> Iterator[CheckResult]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / GIB
    state: Literal["ok", "problem"] = "ok" if memory >= EMBEDDED_GIB else "problem"
    yield CheckResult(
        "memory",
        state,
        f"{memory:.0f} GiB and {os.cpu_count()} cores; a simulation needs {EMBEDDED_GIB} GiB",
    )
    folder = next(each for each in (home.absolute(), *home.absolute().parents) if each.exists())
    free, writable = shutil.disk_usage(folder).free / GIB, os.access(folder, os.W_OK)
    detail = (
        f"{free:.1f} GiB free for {home}"
        if writable
        else f"cannot write to {folder}: choose another --home"
    )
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
    if engine := ask("version", "--format", "{{.Server.Version}}"):
        memory = int(ask("info", "--format", "{{.MemTotal}}") or 0) / GIB
        yield CheckResult("docker", "ok", f"engine {engine}, with {memory:.0f} GiB")
    else:
        yield CheckResult("docker", "note", "the engine is not running, or you may not use it")
    compose = ask("compose", "version", "--short")
    yield CheckResult(
        "compose",
        "ok" if compose else "note",
        compose or "the plugin is missing; `make up` needs it",
    )


def _federation(home: Path | None) -> CheckResult:
    try:
        client = Client.find(home)
        hospitals = client.hospitals()
    except FedwardError as error:
        return CheckResult("federation", "note", str(error))
    if offline := [each.name for each in hospitals if not each.online]:
        return CheckResult(
            "federation", "problem", f"at {client.url}, but offline: {', '.join(offline)}"
        )
    return CheckResult(
        "federation", "ok", f"at {client.url}, with {len(hospitals)} hospitals online"
    )


def _port(port: int) -> CheckResult:
    try:
        return CheckResult("port", "ok", f"{free_port(port)} is free")
    except FedwardError as error:
        return CheckResult("port", "note", str(error))


def _data() -> Iterator[CheckResult]:
    for name, public in PUBLIC_DATA.items():
        folder = public.folder
        if any((data_dir() / folder).glob("*")):
            yield CheckResult(name, "ok", str(data_dir() / folder))
        else:
            yield CheckResult(
                name, "note", f"not in {data_dir()}. Get it with: fedward data fetch {name}"
            )


def _plugins() -> Iterator[CheckResult]:
    for name, file in plugin_files().items():
        try:
            is_strategy = find_plugin(name, "strategy", built_in=False)
            strategy_named(name) if is_strategy else card_named(name)
        except FedwardError as error:
            yield CheckResult(f"plugin {name}", "problem", str(error))
        else:
            yield CheckResult(f"plugin {name}", "ok", str(file))
