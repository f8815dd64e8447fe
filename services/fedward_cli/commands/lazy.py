"""The modules that most commands use, each imported when a command first uses it.

Importing them takes several times as long as all of `fedward --help`. mypy sees the real ones.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["clients", "connection", "delivery", "display", "homes", "results", "sites"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    from fedward import client as clients
    from fedward_cli.launch import connection, delivery, sites
    from fedward_cli.launch import home as homes
    from fedward_cli.output import display, results
else:
    clients = _LazyModule("fedward.client")
    connection = _LazyModule("fedward_cli.launch.connection")
    delivery = _LazyModule("fedward_cli.launch.delivery")
    homes = _LazyModule("fedward_cli.launch.home")
    sites = _LazyModule("fedward_cli.launch.sites")
    display = _LazyModule("fedward_cli.output.display")
    results = _LazyModule("fedward_cli.output.results")
