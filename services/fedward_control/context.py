"""What the routers work with."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response
from sqlalchemy import Connection, Engine, Select, func, select

from fedward.api import Item, Page
from fedward_control.directory import Directory


class Changes:
    """Tells waiting requests that something was stored. Make it within the event loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.next = asyncio.Event()
        """Take this before looking at the database, so that no change falls in between."""

    def announce(self) -> None:
        """Wake all who wait. It may be called from any thread."""
        self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self.next.set()
        self.next = asyncio.Event()


async def happens(change: asyncio.Event, within: float) -> None:
    """Wait up to `within` seconds for a change."""
    with suppress(TimeoutError):
        await asyncio.wait_for(change.wait(), within)


AnyQuery = Select[*tuple[Any, ...]]


@dataclass(frozen=True)
class Control:
    """The state that all requests share."""

    engine: Engine
    directory: Directory
    changes: Changes

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, after which those who wait for a change are woken."""
        with self.engine.begin() as connection:
            yield connection
        self.changes.announce()


@dataclass(frozen=True)
class Window:
    """The part of a list that a request asks for."""

    limit: int
    offset: int

    def cut(self, connection: Connection, query: AnyQuery) -> tuple[Sequence[Any], int]:
        """The rows of a query that lie in this window, and how many it has in all."""
        counting = select(func.count()).select_from(query.order_by(None).subquery())
        total = connection.execute(counting).scalar_one()
        return connection.execute(query.limit(self.limit).offset(self.offset)).all(), total

    def page(self, items: list[Item], total: int) -> Page[Item]:
        """A page of items that were already cut to this window."""
        return Page(items=items, total=total, limit=self.limit, offset=self.offset)

    def of(self, everything: list[Item]) -> Page[Item]:
        """The page that this window cuts from a whole list."""
        return self.page(everything[self.offset : self.offset + self.limit], len(everything))

    def of_stored(self, records: Iterable[str], total: int) -> Response:
        """As `page`, for items that are stored as the JSON to serve, and so are not parsed."""
        empty = self.page([], total).model_dump_json()
        body = empty.replace("[]", f"[{','.join(records)}]")
        return Response(body, media_type="application/json")


async def _control(request: Request) -> Control:
    control: Control = request.state.control
    return control


async def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Window:
    return Window(limit, offset)


Context = Annotated[Control, Depends(_control)]
Paging = Annotated[Window, Depends(_window)]
Id = Annotated[int, Path(ge=0, lt=2**31)]
CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
"""The OpenAPI description of a CSV response."""
