"""The published ECG recipe on Fedward, in a plain loop and on stock Flower; and the time from raw
files to an F1 of 0.70, which Fedward reaches with its default model."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import plain_fedavg, stock_flower
from benchmarks.commands import example, simulated, warm_round
from benchmarks.ecg_arrays import write_arrays
from benchmarks.meter import metered

GOOD_F1 = 0.70
STOCK_ROUNDS = 7


def rounds_until_good(scores: list[float]) -> int | None:
    return next((n for n, f1 in enumerate(scores, 1) if f1 >= GOOD_F1), None)


def main(folder: Path) -> None:
    with metered() as preparing:
        hospitals = write_arrays(folder)
    with metered() as reading:
        plain = median(seconds for seconds, _ in plain_fedavg.ecg_round_seconds(hospitals))
    print(f"a round in a plain loop: {plain:.2f} s, {reading.gigabytes:.1f} GB", flush=True)
    with metered() as reading:
        stock = stock_flower.ecg_run(hospitals, STOCK_ROUNDS)
    print(f"a round on stock Flower: {stock.round_seconds:.1f} s, {reading.gigabytes:.1f} GB")

    recipe = example("ecg-thesis-noniid")
    for bfloat16 in (False, True):
        ours, memory = warm_round(recipe, model=recipe["run"]["model"] | {"bfloat16": bfloat16})
        ratios = f"{plain / ours:.1f}× the loop, {stock.round_seconds / ours:.1f}× stock Flower"
        print(f"a round on Fedward, bfloat16 {bfloat16}: {ours:.2f} s, {memory:.1f} GB; {ratios}")

    default = example("ecg-mitbih")
    needed = rounds_until_good([each["metrics"]["f1"] for each in simulated(default, 1)[1]])
    if not needed:
        raise SystemExit(f"Fedward did not reach F1 {GOOD_F1}")
    reading, _ = simulated(default | {"run": default["run"] | {"rounds": needed}})
    print(f"to F1 {GOOD_F1} on Fedward: {reading.seconds:.1f} s, round {needed}")
    needed = rounds_until_good(stock.scores)
    seconds = preparing.seconds + stock.moments[needed or STOCK_ROUNDS]
    when = f"round {needed}" if needed else f"not yet there after round {STOCK_ROUNDS}"
    print(f"and on stock Flower: {seconds:.0f} s, {when}; {seconds / reading.seconds:.0f}×")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
