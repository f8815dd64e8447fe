"""`fedward demo`."""

import sys

import typer

from fedward_cli.options import HomeDir

app = typer.Typer()


@app.command()
def demo(home: HomeDir = None) -> None:
    """Train five hospitals on generated ECG."""
    from fedward.client import default_home
    from fedward.spec.base import validated
    from fedward.spec.experiment import Experiment
    from fedward_cli import following
    from fedward_cli.display import out, say
    from fedward_cli.simulation import simulated

    dataset = {"name": "synthetic-ecg", "source": "synthetic-ecg"}
    experiment = validated(Experiment, {"hospitals": 5, "dataset": dataset})
    with simulated(experiment, home or default_home(), report=False) as client:
        run, rounds = following.follow(client.start("synthetic-ecg"), client)
    following.conclude(run, rounds, as_json=False)
    say("Now on real data, the MIT-BIH Arrhythmia Database:", out)
    say(f"  {sys.argv[0]} data fetch mitbih", out)
    say(f"  {sys.argv[0]} simulate examples/ecg-mitbih.yaml", out)
