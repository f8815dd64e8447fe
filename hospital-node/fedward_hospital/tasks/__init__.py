"""What the aggregator can ask of a hospital. `averaging.train` is `train` in `averaging.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from fedward.errors import FedwardError
from fedward.payload import Payload
from fedward.system.discovery import module_names
from fedward_hospital.node.work import Work
from fedward_hospital.release.policy import Release

Handler = Callable[[Work, Payload], Payload]


@dataclass(frozen=True)
class Task:
    handler: Handler
    releases: tuple[Release, ...]


def task(*releases: Release) -> Callable[[Handler], Task]:
    """Make a function a task, and declare what its reply releases."""
    return lambda handler: Task(handler, releases)


@cache
def task_named(name: str) -> Task:
    module, _, function = name.partition(".")
    if module in module_names(__name__):
        found = getattr(import_module(f"{__name__}.{module}"), function, None)
        if isinstance(found, Task):
            return found
    raise FedwardError(f"it does not know the task {name!r}. Does it run an older Fedward?")
