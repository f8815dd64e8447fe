"""Generated tables for studies, and short ways to use them."""

import io

import numpy as np
import pandas as pd
from scipy.special import expit

from fedward.spec.dataset import DatasetSpec
from fedward.spec.run import RunSpec
from fedward.spec.study import StudySpec
from fedward.study_client import Studies
from fedward_cli.launch import delivery
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.staging import stage

QUICK = {"model": {"name": "logistic", "learning_rate": 0.2, "max_steps": 10}, "rounds": 2}


def patients(count, seed=0, bias=0.0):
    """Women's records lose the share `bias` of their deaths."""
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, count))
    sex = rng.choice(["F", "M"], count)
    died = rng.random(count) < expit(2 * x + y - 0.5)
    died &= (sex == "M") | (rng.random(count) >= bias)
    columns = {"x": x.round(3), "y": y.round(3), "sex": sex, "age": rng.integers(40, 95, count)}
    return pd.DataFrame(
        {"patient": [f"p{seed}-{k}" for k in range(count)], **columns, "died": died * 1}
    )


def dataset(name, frame, folder, source=None, **block):
    path = folder / f"{name}.csv"
    frame.to_csv(path, index=False)
    table = {"kind": "table", "path": path, "label": "died", "patient": "patient"}
    return {"name": name, "source": table | (source or {}), **block}


def load_own(federation, name, frames, folder):
    """Each hospital loads its own frame."""
    home, placements = federation.embedded.home, {}
    for hospital, frame in frames.items():
        (folder / hospital).mkdir()
        spec = DatasetSpec.model_validate(dataset(name, frame, folder / hospital))
        placements[hospital] = split_own(stage(spec, home.cache), spec, home.inboxes / hospital)
    delivery.await_import(placements, home, federation.client)
    return name


def start_study(federation, data, run=QUICK, reuse=(), **study):
    return Studies(federation.client).start(data, RunSpec(**run), StudySpec(**study), reuse)


def run_study(federation, data, run=QUICK, **study):
    ended = Studies(federation.client).wait(start_study(federation, data, run, **study).id)
    assert ended.status == "completed", ended.reason
    return ended


def predictions(federation, run):
    text = federation.client.request("GET", f"/v1/runs/{run}/predictions").text
    return pd.read_csv(io.StringIO(text))
