"""Small tables, and a plain view of what loading one gives."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest

from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward_data.sources import LoadReport
from fedward_data.splitting.staging import stage
from tests.loading.sources import query


def ward(rows=120, seed=0):
    """Patients whose death follows from their lactate and age, with noise."""
    rng = np.random.default_rng(seed)
    age, lactate = rng.integers(20, 95, rows), rng.gamma(2, 1, rows).round(2)
    risk = lactate - 2.5 + (age - 60) / 25 + rng.logistic(size=rows) / 2
    return pd.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["F", "M"], rows),
            "unit": rng.choice(["Medical", "Surgical", "Cardiac, step-down"], rows),
            "lactate": np.where(np.arange(rows) % 10 == 3, np.nan, lactate),
            "died": np.where(risk > 0, "yes", "no"),
        }
    )


@dataclass
class Loaded:
    description: Description
    report: LoadReport
    cells: pd.DataFrame
    examples: pd.DataFrame
    """With the patient's key, the class's name, any given split, and each attribute."""

    def table(self, title):
        return next(each.rows for each in self.report.tables if each.title.startswith(title))

    def same_as(self, other):
        pd.testing.assert_frame_equal(self.cells, other.cells)
        pd.testing.assert_frame_equal(self.examples, other.examples)
        assert self.description == other.description


class Loader:
    def __init__(self, folder):
        self.folder = folder

    def file(self, content, name="table.csv"):
        """From a frame, text or bytes."""
        if isinstance(content, Path):
            return content
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = Path(mkdtemp(dir=self.folder), name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def spec(self, content, split="source", partition=None, **options):
        if isinstance(content, dict):
            path = {site: self.file(each) for site, each in content.items()}
        else:
            path = self.file(content)
        source = {"kind": "table", "path": path, "label": "died"} | options
        return DatasetSpec(name="table", source=source, split=split, partition=partition)

    def __call__(self, content, **options):
        staged = stage(self.spec(content, **options), self.folder / "cache")
        rows = query(
            staged.path,
            "SELECT cells, key, label, split, patients.attributes AS own,"
            " coalesce(examples.attributes, '{}') AS varying FROM table_rows"
            " JOIN examples USING (dataset, example) JOIN patients USING (dataset, patient)"
            " LEFT JOIN assignments USING (dataset, patient) ORDER BY example",
        )
        description = staged.description
        cells = pd.DataFrame(map(json.loads, rows.cells), columns=list(description.columns))
        attributes = [
            json.loads(a) | json.loads(b) for a, b in zip(rows.own, rows.varying, strict=True)
        ]
        examples = rows[["key", "split"]].assign(label=np.array(description.classes)[rows.label])
        examples = examples.join(pd.DataFrame(attributes))
        return Loaded(description, staged.report, cells, examples)

    def refusal(self, content, **options):
        with pytest.raises(FedwardError) as caught:
            self(content, **options)
        return str(caught.value)
