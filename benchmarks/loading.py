"""Time and peak memory from source files to bundles. Each case runs in a process of its own."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from fedward.dataset import hospital_names
from fedward.spec.dataset import DatasetSpec
from fedward.spec.experiment import data_dir
from fedward.spec.sources.synthetic_ecg import SyntheticEcgSource
from fedward_data.splitting.distribution import distribute
from fedward_data.splitting.staging import stage

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def measure(dataset: DatasetSpec, hospitals: int) -> str:
    with TemporaryDirectory() as folder:
        marks = [time.perf_counter()]
        for _ in ("read", "cached"):
            staged = stage(dataset, Path(folder, "cache"))
            marks.append(time.perf_counter())
        distribute(staged, dataset, hospital_names(hospitals), Path(folder), reference=False)
        marks.append(time.perf_counter())
    seconds = " | ".join(f"{marks[step + 1] - marks[step]:.2f} s" for step in range(3))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES
    return f"{hospitals} | {seconds} | {peak / 1e6:.0f} MB"


def generate(folder: Path, patients: int, minutes: float) -> None:
    from fedward_data.sources.synthetic_ecg import write_records

    write_records(folder, SyntheticEcgSource(patients=patients, minutes=minutes))


def main() -> None:
    print("| Source | Hospitals | Read | Read again | Distribute | Peak memory |")
    print("|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:

        def row(title: str, path: Path, hospitals: int) -> None:
            dataset = DatasetSpec(name="ecg", source={"kind": "wfdb", "path": path})
            print(f"| {title} | {fresh.submit(measure, dataset, hospitals).result()} |")

        if (data_dir() / "mitdb").is_dir():
            row("MIT-BIH, 48 records of 30 min", data_dir() / "mitdb", 5)
        for title, patients, minutes, hospitals in (
            ("1,000 generated records of 1 min", 1000, 1, 128),
            ("One generated record of 6 h", 1, 6 * 60, 1),
            ("One generated record of 24 h", 1, 24 * 60, 1),
        ):
            with TemporaryDirectory() as folder:
                fresh.submit(generate, Path(folder), patients, minutes).result()
                row(title, Path(folder), hospitals)


if __name__ == "__main__":
    main()
