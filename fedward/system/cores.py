"""Sharing one machine's cores among the hospitals that train on it.

Left to the operating system, all would advance at one rate, and the largest would finish alone on
one core. So it starts first, with more threads if it needs them, and the others wait for a core.
"""

import heapq
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

MAX_THREADS = 16
SCALING = 0.7
"""n threads are taken to train n ** SCALING times as fast as one."""

Site = TypeVar("Site")


@dataclass
class Turns(Generic[Site]):
    """A queue of sites that wait for cores."""

    free: int
    """Cores."""
    waiting: dict[Site, int]
    """The cores that each needs, from the most examples to the fewest."""

    def starting(self) -> Iterator[tuple[Site, int]]:
        """Those that fit now, each with the cores that it takes."""
        for site, needs in list(self.waiting.items()):
            if needs <= self.free:
                self.free -= self.waiting.pop(site)
                yield site, needs


def turns_for(
    cores: int, examples: Mapping[Site, int], threads: Mapping[Site, int]
) -> Turns[Site] | None:
    """`None` where all do better to start at once, as five equal shards on two cores do."""
    if _at_once(cores, examples, threads) <= _in_turns(cores, examples, threads):
        return None
    return _queue(cores, examples, threads)


def share(cores: int, examples: Mapping[str, int]) -> dict[str, int]:
    """The thread counts with which a round should end soonest."""
    threads = dict.fromkeys(examples, 1)
    tried = [threads]
    for _ in range(2 * cores):
        slowest = max(examples, key=lambda site: _duration(examples[site], threads[site]))
        if threads[slowest] < min(cores, MAX_THREADS):
            threads = threads | {slowest: threads[slowest] + 1}
            tried.append(threads)
    ways = _at_once, _in_turns
    return min(tried, key=lambda each: min(way(cores, examples, each) for way in ways))


def _queue(cores: int, examples: Mapping[Site, int], threads: Mapping[Site, int]) -> Turns[Site]:
    order = sorted(examples, key=lambda site: -examples[site])
    return Turns(cores, {site: min(threads[site], cores) for site in order})


def _duration(examples: int, threads: int) -> float:
    return float(examples / threads**SCALING)


def _in_turns(cores: int, examples: Mapping[Site, int], threads: Mapping[Site, int]) -> float:
    turns, now = _queue(cores, examples, threads), 0.0
    ends: list[tuple[float, int]] = []
    while turns.waiting or ends:
        for site, taken in turns.starting():
            heapq.heappush(ends, (now + _duration(examples[site], taken), taken))
        now, freed = heapq.heappop(ends)
        turns.free += freed
    return now


def _at_once(cores: int, examples: Mapping[Site, int], threads: Mapping[Site, int]) -> float:
    if max(threads.values()) > 1:
        return math.inf  # a thread spins while it waits for a sibling that has no core
    sizes = sorted(examples.values(), reverse=True)
    # All advance together, until so many have ended that each of the rest has a core.
    together = sizes[cores] if len(sizes) > cores else 0
    return sum(min(size, together) for size in sizes) / cores + sizes[0] - together
