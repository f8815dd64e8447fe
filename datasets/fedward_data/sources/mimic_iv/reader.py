"""Reading MIMIC-IV into a shard, with one example for each stay of the cohort."""

from pathlib import Path

import numpy as np
import pandas as pd

from fedward.dataset import Description
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.mimic_iv import MimicOptions, MimicSource
from fedward.system.discovery import collect
from fedward_data.icu.features import ColumnKind
from fedward_data.icu.variables import VARIABLES
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import LoadReport
from fedward_data.sources.mimic_iv import concepts
from fedward_data.sources.mimic_iv.cohort import read_cohort
from fedward_data.sources.mimic_iv.concepts import Item, gcs
from fedward_data.sources.mimic_iv.events import EventCounts, Windows, readings
from fedward_data.sources.mimic_iv.tables import Table
from fedward_data.sources.stays import Layout, Observations, write_stays

ITEMS: list[Item] = [item for items in collect(concepts.__name__, "ITEMS") for item in items]
FACTS: dict[str, ColumnKind] = {
    "age": "numeric",
    "sex": "categorical",
    "admission_type": "categorical",
    "first_careunit": "categorical",
    "hours_before_icu": "numeric",
}
RETROSPECTIVE = (
    "The cohort is retrospective: it is chosen by discharge diagnoses, which are not known at the "
    "time of the prediction. They are no features."
)


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write the cohort's stays with their observations, and describe them."""
    source = dataset.source
    assert isinstance(source, MimicSource)
    layout = layout_of(source)
    stays = read_cohort(source.path, source, report)
    write_stays(shard, stays, layout, dataset)
    write_events(source.path, stays, layout, shard, report)
    return layout.describe()


def layout_of(options: MimicOptions) -> Layout:
    """The variables, facts and attributes that these options give each stay."""
    observed = {"gcs", *(item.variable for item in ITEMS)}
    return Layout(
        hours=options.hours,
        variables=[name for name in VARIABLES if name in observed],
        facts=FACTS | dict.fromkeys(sorted(options.sensitive_features), "categorical"),
        of_patient=["sex", "race", "anchor_year_group"],
        of_stay=["age_band", "insurance", "first_careunit", "admission_type"],
        groups=["sex", "age_band", "race", "insurance"],
        notes=[RETROSPECTIVE] if options.cohort else [],
    )


def write_events(
    root: Path, stays: pd.DataFrame, layout: Layout, shard: ShardWriter, report: LoadReport
) -> None:
    """Write the readings in each stay's window, and its GCS totals, and report on them."""
    tables = {name: Table.need(root, name) for name in ("chartevents", "labevents")}
    urine = Table.find(root, "outputevents")
    if urine:
        tables["outputevents"] = urine
    else:
        report.say("There is no outputevents table, so urine output is missing for every stay.")

    windows = Windows(stays, layout.hours)
    observations = Observations(shard, layout)
    code = layout.variables.index
    event_counts = {name: EventCounts() for name in tables}
    coma_parts = []
    for name, table in tables.items():
        items = [item for item in ITEMS if item.table == name]
        variables = np.array([code(item.variable) for item in items], np.int8)
        for found in readings(table, items, windows, event_counts[name]):
            written = observations.write(found.assign(variable=variables[found.pop("item")]))
            coma_parts.append(written[written["variable"].isin(map(code, gcs.PARTS))])
    if coma_parts:
        observations.write(gcs.totals(pd.concat(coma_parts)).assign(variable=code("gcs")))

    header = ["table", "rows", "of the items read", "in a window", "of those, stored too late"]
    rows = [(n, c.rows, c.of_items, c.in_window, c.stored_late) for n, c in event_counts.items()]
    report.table("Events", header, rows)
    converted = [
        (item, rule, count)
        for counts in event_counts.values()
        for (item, rule), count in sorted(counts.converted.items())
        if count
    ]
    report.table("Readings converted", ["item", "rule", "readings"], converted)
    observations.report(report)
