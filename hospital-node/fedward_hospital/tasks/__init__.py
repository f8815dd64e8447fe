"""A hospital's answers to the tasks of `fedward.protocol`, each in the module that it names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any, Generic

from fedward.errors import FedwardError
from fedward.protocol.messages import Reply, Request, Task
from fedward.system.discovery import module_names
from fedward_hospital.node.work import Work
from fedward_hospital.release import Release

Answer = Callable[[Work, Request], Release[Reply]]


@dataclass(frozen=True)
class Handler(Generic[Request, Reply]):
    """A task, and the function that answers it."""

    task: Task[Request, Reply]
    answer: Answer[Request, Reply]


def handles(
    task: Task[Request, Reply],
) -> Callable[[Answer[Request, Reply]], Handler[Request, Reply]]:
    """Make a function the answer to a task. Its types must be the task's."""
    return partial(Handler, task)


@cache
def handler_named(name: str) -> Handler[Any, Any]:
    """Only its own module is imported, so a hospital that grows trees needs no torch."""
    module, _, function = name.partition(".")
    if module in module_names(__name__):
        found = getattr(import_module(f"{__name__}.{module}"), function, None)
        if isinstance(found, Handler):
            return found
    raise FedwardError(f"it does not know the task {name!r}. Does it run an older Fedward?")
