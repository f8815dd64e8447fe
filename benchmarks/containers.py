"""`make up` with the image built, a hospital's memory, and a run at 20 hospitals.

It uses a copy of the checkout and a Compose project of its own.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.meter import metered
from tests.docker.stack import Stack

REPEATS = 3


def up(stack: Stack, hospitals: int, after: str) -> float:
    stack.make(after)
    with metered() as reading:
        stack.make("up", HOSPITALS=hospitals)
    return reading.seconds


def memory(stack: Stack) -> str:
    usage = stack.compose("stats", "--no-stream", "--format", "{{.MemUsage}}", "hospital-1")
    return usage.split()[0]


def train(stack: Stack) -> str:
    with metered() as reading:
        rounds = stack.rounds(stack.api("runs", {"dataset": "synthetic-ecg"})["id"])
    return (
        f"{len(rounds)} rounds in {reading.seconds:.1f} s, the median one in "
        f"{median(each['seconds'] for each in rounds):.2f} s, F1 {rounds[-1]['metrics']['f1']:.3f}"
    )


def main(stack: Stack) -> None:
    stack.make("up")
    for after in ("erase", "down", "up"):
        seconds = median(up(stack, 5, after) for _ in range(REPEATS))
        print(f"make up after make {after}: {seconds:.1f} s", flush=True)
    print(f"a hospital at rest: {memory(stack)}")
    print(f"5 hospitals: {train(stack)}; a hospital then holds {memory(stack)}", flush=True)
    stack.make("erase")
    with metered() as reading:
        print(f"20 hospitals: up in {up(stack, 20, 'down'):.0f} s; {train(stack)}")
    print(f"at their peak: {reading.gigabytes:.1f} GB")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        stack = Stack(Path(folder))
        try:
            main(stack)
        finally:
            stack.remove()
