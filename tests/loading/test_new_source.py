"""A new kind of source is two files: its spec, and its reader."""

import sys

import pytest

from fedward.spec import sources
from fedward.spec.dataset import DatasetSpec
from fedward_cli.launch.sites import own_dataset
from fedward_data.splitting.staging import stage

SPEC = """
from typing import Literal
from fedward.spec.sources import Source

class RegisterSource(Source):
    reader = "register_reader:read"
    fingerprint = "register_reader:fingerprint"
    holds = "table"

    kind: Literal["register"] = "register"
    wards: list[str]

    def at_site(self, site):
        return self.model_copy(update={"wards": [site]})

SOURCE = RegisterSource
"""
READER = """
from fedward.dataset import Description

admitted, reads = 10, 0

def fingerprint(source):
    return str(admitted)

def read(dataset, shard, report):
    global reads
    reads += 1
    keys = [f"{ward} {number}" for ward in dataset.source.wards for number in range(admitted)]
    shard.examples([shard.patient(key) for key in keys], [k % 2 for k in range(len(keys))])
    return Description(kind="table", classes=["alive", "died"], positive=[1])
"""


@pytest.fixture
def reader(tmp_path, monkeypatch):
    (tmp_path / "sources").mkdir()
    (tmp_path / "sources" / "register.py").write_text(SPEC)
    (tmp_path / "register_reader.py").write_text(READER)
    monkeypatch.setattr(sources, "__path__", [*sources.__path__, str(tmp_path / "sources")])
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("register_reader")
    del sys.modules["register_reader"], sys.modules["fedward.spec.sources.register"]


def test_it_is_read_again_only_when_its_own_fingerprint_changes(reader, tmp_path):
    dataset = DatasetSpec(name="register", source={"kind": "register", "wards": ["north"]})
    first, again = stage(dataset, tmp_path / "cache"), stage(dataset, tmp_path / "cache")
    assert (reader.reads, again.sha256) == (1, first.sha256)
    reader.admitted += 1
    assert stage(dataset, tmp_path / "cache").sha256 != first.sha256


def test_a_site_loads_only_its_own_part(reader, tmp_path):
    file = tmp_path / "experiment.yaml"
    file.write_text("dataset: {name: register, source: {kind: register, wards: [north, south]}}")
    assert own_dataset(file, "south").source.wards == ["south"]
