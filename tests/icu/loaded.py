"""A source as a hospital sees it: read, split, imported, and made into features."""

from dataclasses import dataclass
from functools import cached_property
from uuid import uuid4

import pandas as pd

from fedward.dataset import SPLITS
from fedward.spec.dataset import DatasetSpec
from fedward_data.inputs.frames import STAYS
from fedward_data.shard.inbox import import_bundle
from fedward_data.shard.reader import Shard
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.staging import stage
from fedward_db.engine import open_database
from fedward_db.shard import tables
from tests.tabular.tables import as_frame


@dataclass
class Loaded:
    dataset: DatasetSpec
    folder: object
    url: str | None = None

    def __post_init__(self):
        self.staged = stage(self.dataset, self.folder / "cache")

    def table(self, title):
        """A table of the load report, by its first column."""
        (table,) = (each for each in self.staged.report.tables if each.title == title)
        return {row[0]: dict(zip(table.header[1:], row[1:], strict=True)) for row in table.rows}

    @property
    def lines(self):
        return " ".join(self.staged.report.lines)

    @cached_property
    def stays(self):
        """Features, then `died`, `split` and the attributes as `@name`, by the stay's own id."""
        split_own(self.staged, self.dataset, self.folder)
        engine = open_database(self.url or f"sqlite:///{self.folder}/shard.sqlite", "shard")
        shard = Shard(engine, 1, import_bundle(engine, self.folder / "synthetic-test.bundle"))
        features, examples = as_frame(STAYS.extract(shard)), shard.examples
        assert list(features) == list(shard.description.columns)
        query = shard.select(tables.stays, "key").order_by(tables.stays.c.example)
        keys = [int(key) for (key,) in shard.stream(query)]
        engine.dispose()
        known = pd.DataFrame([examples.attributes[each] for each in examples.profiles])
        known = known.add_prefix("@").assign(
            died=examples.labels, split=[SPLITS[each] for each in examples.splits]
        )
        return pd.concat([features, known], axis=1).set_axis(keys)


def spec(kind, split="source", partition=None, **options):
    source = {"kind": kind, **options}
    return DatasetSpec(name="synthetic-test", source=source, split=split, partition=partition)


def load(folder, kind, url=None, **options):
    return Loaded(spec(kind, **options), folder / uuid4().hex, url)
