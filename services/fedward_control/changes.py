"""Waking the requests that wait for something to be stored."""

import asyncio
from contextlib import suppress


class Changes:
    """Tells waiting requests that something was stored. Make it within the event loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._next = asyncio.Event()

    def announce(self) -> None:
        """Wake all who wait. It may be called from any thread."""
        self._loop.call_soon_threadsafe(self._wake)

    def next(self) -> asyncio.Event:
        """Take this before looking at the database, so that no change falls in between."""
        return self._next

    def _wake(self) -> None:
        self._next.set()
        self._next = asyncio.Event()


async def happens(change: asyncio.Event, within: float) -> bool:
    """Wait up to `within` seconds for a change, and return whether it came."""
    with suppress(TimeoutError):
        await asyncio.wait_for(change.wait(), within)
    return change.is_set()
