"""`python -m fedward_hospital.node.host` serves all the hospitals of an embedded federation.

It imports the libraries once and forks its workers, which so start at once and share that memory.
The operating system then spreads the hospitals over the cores, whatever the sizes of their shards.
"""

import gc
import multiprocessing
import os
import sys
import time
from importlib import import_module
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from fedward.system.service import ServiceSettings, end_after, run_service
from fedward_hospital.node.site import SiteSettings
from fedward_hospital.node.uplink import serve

MIN_WORKERS = 8


class Settings(ServiceSettings):
    """Of all the hospitals, with the address that they dial."""

    aggregator: str
    sites: list[SiteSettings]
    preload: list[str] = []
    """Modules that every worker will need."""


def host(settings: Settings) -> None:
    """Start the workers, and each again if it ends, until standard input closes."""
    for module in settings.preload:
        import_module(module)
    gc.freeze()  # or each worker's collector would write to, and so copy, the shared pages
    count = min(len(settings.sites), max(MIN_WORKERS, os.cpu_count() or 1))
    workers = [_start(settings, index, count) for index in range(count)]
    launcher = sys.stdin.fileno()
    while launcher not in wait([launcher, *(each.sentinel for each in workers)]):
        time.sleep(0.2)
        workers = [w if w.is_alive() else _start(settings, k, count) for k, w in enumerate(workers)]


def _start(settings: Settings, index: int, count: int) -> BaseProcess:
    lifeline = os.dup(sys.stdin.fileno())  # multiprocessing closes a child's standard input

    def work() -> None:
        end_after(lambda: os.read(lifeline, 1))
        serve(settings.sites[index::count], settings.aggregator)

    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    os.close(lifeline)
    return worker


if __name__ == "__main__":
    run_service(Settings, host)
