"""Reading the challenge's sets into a shard, with one example for each stay."""

from pathlib import Path

import numpy as np
import pandas as pd

from fedward.arrays import Integers
from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.challenge_2012 import Challenge2012Source
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import LoadReport
from fedward_data.sources.challenge_2012.files import find, find_set, record_files
from fedward_data.sources.challenge_2012.records import (
    DESCRIPTORS,
    ICU_TYPES,
    PARAMETERS,
    SEXES,
    VARIABLE_OF,
    parse,
    read_outcomes,
)
from fedward_data.sources.stays import Layout, Observations, write_stays

LAYOUT = Layout(
    hours=48,
    variables=list(VARIABLE_OF.values()),
    facts={"age": "numeric", "sex": "categorical", "ICUType": "categorical"},
    of_patient=["sex", "ICUType"],
    of_stay=["age_band"],
    groups=["sex", "age_band"],
)


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write the stays of the source's sets with their observations, and describe them."""
    source = dataset.source
    assert isinstance(source, Challenge2012Source)
    paths = {
        name: (find_set(source.path, name), find(source.path, f"Outcomes-{name}.txt"))
        for name in (*source.train, *source.test)
    }
    observations = Observations(shard, LAYOUT)
    sets: list[pd.DataFrame] = []
    flow = []
    for name, (records, outcomes) in paths.items():
        names, lines = parse(record_files(records), str(records))
        stays = _labelled(_descriptors(names, lines), records, outcomes, report)
        examples = np.full(len(names), -1)
        examples[stays.index] = np.arange(len(stays)) + sum(map(len, sets))
        written = observations.write(_readings(lines, examples, records, report))
        sets.append(stays.assign(set=name))
        unobserved = len(stays) - written["example"][written["minute"] > 0].nunique()
        deaths = int(stays["died"].sum())
        flow.append((name, len(names), len(names) - len(stays), len(stays), deaths, unobserved))

    stays = pd.concat(sets, ignore_index=True)
    twice = stays[stays.duplicated("stay", keep=False)].sort_values(["stay", "set"])
    if len(twice):
        places = " and again in ".join(f"set {name}" for name in twice["set"][:2])
        raise FedwardError(f"record {twice['stay'].iloc[0]} is in {places}. Keep one copy of it.")
    if source.test:
        stays["test"] = stays["set"].isin(source.test)
    write_stays(shard, stays.assign(patient=stays["stay"]), LAYOUT, dataset)
    header = ["set", "records", "left out: no outcome", "stays", "deaths", "with no readings"]
    report.table("Cohort", header, flow)
    observations.report(report)
    return LAYOUT.describe()


def _descriptors(names: list[str], lines: pd.DataFrame) -> pd.DataFrame:
    """What is known at admission, indexed by file and in the order of record ids."""
    given = lines[lines["parameter"] >= len(VARIABLE_OF)].drop_duplicates(["file", "parameter"])
    wide = given.pivot(index="file", columns="parameter", values="value")
    wide = wide.rename(columns=PARAMETERS.__getitem__)
    wide = wide.reindex(index=range(len(names)), columns=DESCRIPTORS)
    named = pd.Series([float(name.split(".")[0]) for name in names])
    stays = {
        "stay": wide["RecordID"].where(wide["RecordID"].between(0, 1e15), named).astype(int),
        "age": wide["Age"].where(wide["Age"].between(0, 120)),
        "sex": wide["Gender"].map(SEXES),
        "ICUType": wide["ICUType"].map(ICU_TYPES),
    }
    return pd.DataFrame(stays).sort_values("stay")


def _labelled(
    stays: pd.DataFrame, records: Path, outcomes: Path, report: LoadReport
) -> pd.DataFrame:
    deaths = read_outcomes(outcomes)
    stays = stays.assign(died=stays["stay"].map(deaths))
    if stays["died"].isna().all():
        raise FedwardError(f"{outcomes} has the outcome of no record in {records.name}.")
    absent = deaths.keys() - set(stays["stay"])
    if absent:
        report.say(
            f"{records.name} lacks {len(absent):,} of the {len(deaths):,} records in "
            f"{outcomes.name}. If it should have them, unpack or download it again."
        )
    return stays.dropna(subset="died")


def _readings(
    lines: pd.DataFrame, examples: Integers, records: Path, report: LoadReport
) -> pd.DataFrame:
    """In the order of examples, so that the order of an archive's members does not matter."""
    strange = (lines["parameter"] < 0) | (lines["minute"] > LAYOUT.hours * 60)
    if strange.any():
        report.say(
            f"{records.name}: left out {strange.sum():,} lines that name no known parameter or "
            f"lie after hour {LAYOUT.hours}."
        )
    lines = lines.assign(example=examples[lines["file"]], variable=lines["parameter"])
    wanted = ~strange & (lines["parameter"] < len(VARIABLE_OF)) & (lines["example"] >= 0)
    return lines[wanted].sort_values("example", kind="stable")
