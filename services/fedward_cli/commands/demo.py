"""`fedward demo`."""

import sys
from pathlib import Path

import typer

from fedward_cli.commands.options import HomeDir
from fedward_cli.commands.study import REPORTS, Reports

app = typer.Typer()

# Many short recordings: a study can conclude nothing from few patients, however long.
DEMO = {
    "hospitals": 5,
    "dataset": {
        "name": "synthetic-ecg-demo",
        "source": {"kind": "synthetic-ecg", "patients": 160, "minutes": 1},
        "split": {"kind": "patients", "test": 0.5},
    },
    "run": {"rounds": 10},
    "study": {"arms": ["alone", "federated", "pooled"]},
}


@app.command()
def demo(home: HomeDir = None, reports: Reports = REPORTS) -> None:
    """Train five hospitals on generated ECG, and study whether federating helped them."""
    from fedward.client import default_home
    from fedward.spec.base import validated
    from fedward.spec.experiment import Experiment
    from fedward_cli.launch.simulation import simulated
    from fedward_cli.output.display import out, say
    from fedward_cli.output.studies import run_and_study

    experiment = validated(Experiment, DEMO)
    with simulated(experiment, home or default_home(), report=False) as client:
        run_and_study(experiment, Path(), client, reports, as_json=False)
    say("Now on real data, the MIT-BIH Arrhythmia Database:", out)
    say(f"  {sys.argv[0]} data fetch mitbih", out)
    say(f"  {sys.argv[0]} simulate examples/ecg-mitbih.yaml", out)
