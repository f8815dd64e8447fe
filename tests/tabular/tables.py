"""Generated tables, and a look at what a hospital makes of them."""

from threading import Event

import numpy as np
import pandas as pd

from fedward.dataset import REFERENCE
from fedward.models.model import Model
from fedward.protocol.messages import Job
from fedward_hospital.inference import probabilities
from fedward_hospital.node.work import Work

POOLED = {"train_at": [REFERENCE], "evaluate_at": [REFERENCE]}


def admissions(rows=2000, seed=0):
    """Five sites that differ, with skew, gaps, a typing error and a ward that only one has."""
    rng = np.random.default_rng(seed)
    site = rng.choice(5, rows, p=[0.4, 0.25, 0.2, 0.1, 0.05])
    age = rng.normal(55 + 4 * site, 12).round()
    lactate = rng.lognormal(0.5, 0.8, rows).round(2)
    ph = rng.normal(7.38, 0.07, rows).round(2)
    ward = np.where(site == 4, "burns", rng.choice(["medical", "surgical", "cardiac"], rows))
    unmeasured = rng.random(rows) < 0.3
    logit = (age - 60) / 15 + np.log(lactate) - 9 * (ph - 7.38) + (ward == "medical") - unmeasured
    ph[0] = 735
    return pd.DataFrame(
        {
            "site": [f"site {number}" for number in site],
            "age": age,
            "sex": rng.choice(["F", "M"], rows),
            "lactate": np.where(unmeasured, np.nan, lactate),
            "ph": ph,
            "balance": rng.normal(-500, 900, rows).round(),
            "ward": ward,
            "died": (logit + rng.logistic(size=rows) > 2.2).astype(int),
        }
    )


def scores(classes, rows=1200, seed=0):
    """Few distinct values, so that binning loses nothing and exact learners must agree."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, 8, (rows, 4)).astype(float), columns=list("abcd"))
    risk = frame.a * (frame.b > 3) + frame.c / 2 + rng.logistic(size=rows)
    frame["d"] = frame.d.mask(rng.random(rows) < 0.1 + 0.3 * (risk > 5))
    return frame.assign(died=pd.qcut(risk, np.linspace(0, 1, classes + 1) ** 0.6, labels=False))


def load(federation, folder, name, frame, partition="dirichlet"):
    frame.to_csv(folder / f"{name}.csv", index=False)
    source = {"kind": "table", "path": folder / f"{name}.csv", "label": "died"}
    if "site" in frame:
        partition = {"kind": "column", "column": "site"}
    return federation.load({"name": name, "source": source, "partition": partition})


def as_frame(extracted):
    """Extracted columns, with their texts in place of the codes."""
    frame = pd.DataFrame(extracted.values, columns=extracted.columns)
    for name, texts in extracted.categories.items():
        frame[name] = frame[name].map(dict(enumerate(texts))).astype("str")
    return frame


def model_of(federation, run):
    return Model.from_bytes(federation.client.download(run.id))


def work_of(federation, run, site=REFERENCE):
    """A site's view of a finished run. The reference site's is of all rows."""
    job = Job(
        run=run.id,
        key=str(run.id),
        round=1,
        best_round=None,
        dataset=run.dataset,
        spec=run.spec,
    )
    site = federation.site(site)
    shard, info = site.shards[run.dataset], model_of(federation, run).info
    return Work(site, job, shard, shard.examples.groups, Event(), info)


def on_training_rows(federation, run):
    """The pooled training inputs and labels, and what the run's model predicts for them."""
    work = work_of(federation, run)
    inputs = np.array(work.inputs("train"))
    return inputs, work.labels("train"), probabilities(model_of(federation, run), inputs)
