"""Generating the files, and reading them as the `mimic-iv` source reads real ones."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fedward.dataset import Description
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.synthetic_icu import SyntheticIcuSource
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources.mimic_iv.cohort import read_cohort
from fedward_data.sources.mimic_iv.reader import layout_of, write_events
from fedward_data.sources.report import LoadReport
from fedward_data.sources.stays import write_stays
from fedward_data.sources.synthetic_icu.database import write_database


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    source = dataset.source
    assert isinstance(source, SyntheticIcuSource)
    layout = layout_of(source)
    layout = replace(layout, of_patient=[*layout.of_patient, "site"])
    with TemporaryDirectory(prefix="fedward-icu-") as folder:
        write_database(Path(folder), source)
        stays = read_cohort(Path(folder), source, report)
        write_stays(shard, stays.assign(site=stays["first_careunit"]), layout, dataset)
        write_events(Path(folder), stays, layout, shard, report)
    return layout.describe().model_copy(update={"synthetic": True})
