"""Small sources to split and distribute, and a plain view of the bundles that come out."""

import json
import sqlite3
from contextlib import closing
from typing import Literal

import numpy as np
import pandas as pd
import wfdb

from fedward.dataset import Description, hospital_names
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources import Source
from fedward_data.splitting.distribution import distribute
from fedward_data.splitting.staging import stage
from fedward_db.shard import tables


class ListedSource(Source):
    """Examples as (patient, label, site). Each has two observations."""

    reader = "tests.loading.sources:read_listed"
    holds = "stays"
    kind: Literal["listed"] = "listed"
    rows: list[tuple[str, int, str]]
    details: dict[str, str] = {}


def read_listed(dataset, shard, report):
    keys, labels, sites = zip(*dataset.source.rows, strict=True)
    patients = [shard.patient(key) for key in keys]
    ids = shard.examples(patients, labels, [{"site": site} for site in sites])
    shard.rows(tables.observations, [(i, name, 0, float(i)) for name in "ab" for i in ids])
    details = dataset.source.details
    return Description(kind="stays", classes=["alive", "died"], positive=[1], details=details)


def cohort(patients=200, each=1, positive_every=5):
    return [
        (f"p{number}", int(number % positive_every == 0), "ABCD"[int(number**0.5) % 4])
        for number in range(patients)
        for _ in range(each)
    ]


def listed(rows, details=None, **options):
    spec = DatasetSpec(name="set", source={"kind": "wfdb", "path": "."}, **options)
    return spec.model_copy(update={"source": ListedSource(rows=rows, details=details or {})})


def query(bundle, sql):
    with closing(sqlite3.connect(bundle)) as connection:
        return pd.read_sql(sql, connection)


def examples_in(bundle):
    frame = query(
        bundle,
        "SELECT example, key, label, split, position, patients.attributes FROM examples"
        " LEFT JOIN patients USING (patient) LEFT JOIN assignments USING (patient)",
    )
    return frame.assign(attributes=frame.attributes.map(json.loads))


def distributed(dataset, count, folder):
    """Every example with its hospital's number, and the placements."""
    names = hospital_names(count)
    staged = stage(dataset, folder / "cache")
    placements = distribute(staged, dataset, names, folder / "inboxes", reference=False)
    frames = [
        examples_in(folder / "inboxes" / name / f"{dataset.name}.bundle").assign(hospital=number)
        for number, name in enumerate(names, 1)
    ]
    return pd.concat(frames, ignore_index=True), placements


def write_record(
    path, symbols="NNVNNANNNN", *, rate=250, leads=("II",), annotator="atr", comments=(), **options
):
    """A spike at 1 s, 2 s, … for each symbol, as high in mV as its lead's number."""
    path.parent.mkdir(parents=True, exist_ok=True)
    seconds = np.arange(1, len(symbols) + 1)
    signal = np.zeros(((len(symbols) + 2) * rate, len(leads)))
    signal[seconds * rate] = np.arange(1, len(leads) + 1)
    options.pop("edit", lambda _: None)(signal)
    label_rate = options.pop("label_rate", rate)
    labels = wfdb.Annotation(
        path.name, "atr", sample_indices=seconds * label_rate, symbols=list(symbols), fs=label_rate
    )
    count = len(leads)
    defaults = {"formats": "16", "units": ["mV"] * count, "adc_gain": [200.0] * count}
    wfdb.write_signals(
        path,
        signal,
        fs=rate,
        kind="physical",
        channel_names=list(leads),
        baseline=[0] * count,
        comments=list(comments),
        **defaults | options,
    )
    if annotator:
        wfdb.write_annotations(f"{path}.{annotator}", labels)
    return path
