"""A round of the ECG recipe with uneven shards: with the cores shared out, and with one thread for
each hospital and all starting at once."""

from benchmarks.commands import example, warm_round

AT_ONCE = {"threads": 1, "conditions": {"all": {}}}
"""Under `conditions`, even empty ones, hospitals take no turns."""

if __name__ == "__main__":
    recipe = example("ecg-thesis-noniid")
    for shares in ([20, 20, 20, 20, 20], [48, 13, 13, 13, 13], [84, 4, 4, 4, 4]):
        recipe["dataset"]["partition"] = {"kind": "quantity", "shares": shares}
        (shared, _), (at_once, _) = warm_round(recipe), warm_round(recipe, **AT_ONCE)
        print(f"shares {shares}: {shared:.2f} s, against {at_once:.2f} s at once", flush=True)
