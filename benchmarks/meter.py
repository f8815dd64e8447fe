"""The time and peak memory of work that spans many processes, or containers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Thread

import psutil

SAMPLE_SECONDS = 0.05


@dataclass
class Reading:
    seconds: float = 0.0
    gigabytes: float = 0.0
    """How far the machine's used memory rose. Shared pages count once, and cached files not."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, with a peak of {self.gigabytes:.1f} GB"


@contextmanager
def metered() -> Iterator[Reading]:
    reading, done, before = Reading(), Event(), psutil.virtual_memory().used

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            risen = (psutil.virtual_memory().used - before) / 1e9
            reading.gigabytes = max(reading.gigabytes, risen)

    Thread(target=sample, daemon=True).start()
    started = time.perf_counter()
    try:
        yield reading
    finally:
        reading.seconds = time.perf_counter() - started
        done.set()
