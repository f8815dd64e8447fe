"""Hashes, the cache, and that nothing is left half-written."""

import json
import subprocess
import sys

import pytest

from fedward.dataset import REFERENCE, Placement, hospital_names
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward_data.sources.wfdb import reader
from fedward_data.splitting import staging
from fedward_data.splitting.distribution import distribute
from fedward_data.splitting.staging import stage
from tests.loading.sources import cohort, distributed, examples_in, listed, query, write_record


def hashes(placements):
    return [placement.sha256 for placement in placements.values()]


def test_loading_again_gives_the_same_hashes_and_any_change_gives_others(tmp_path):
    _, first = distributed(listed(cohort()), 3, tmp_path / "first")
    assert distributed(listed(cohort()), 3, tmp_path / "again")[1] == first
    assert len(set(hashes(first))) == 3
    assert len({placement.split_id for placement in first.values()}) == 1
    for changed in (listed(cohort(), seed=1), listed([*cohort()[:-1], ("p199", 0, "Z")])):
        _, other = distributed(changed, 3, tmp_path / "first")
        assert not set(hashes(other)) & set(hashes(first))
        assert other["hospital-1"].split_id != first["hospital-1"].split_id


def test_the_reference_site_gets_everything_and_changes_nothing_else(tmp_path):
    dataset = listed(cohort())
    examples, without = distributed(dataset, 3, tmp_path)
    staged = stage(dataset, tmp_path / "cache")
    placements = distribute(staged, dataset, hospital_names(3), tmp_path, reference=True)
    assert hashes(placements)[:3] == hashes(without)
    assert placements[REFERENCE].split_id == without["hospital-1"].split_id
    assert placements["hospital-1"].sites == [*hospital_names(3), REFERENCE]

    bundle = tmp_path / REFERENCE / "set.bundle"
    assert list(examples_in(bundle).split) == list(examples.sort_values("example").split)
    (stored,) = query(bundle, "SELECT placement FROM datasets").placement
    assert Placement(**json.loads(stored)) == placements[REFERENCE]


def test_no_site_gets_a_bundle_unless_all_do(tmp_path):
    (tmp_path / "inboxes").mkdir()
    (tmp_path / "inboxes" / "hospital-3").touch()
    with pytest.raises(FedwardError, match=r"cannot write to .*hospital-3"):
        distributed(listed(cohort()), 3, tmp_path)
    assert not list((tmp_path / "inboxes").glob("*/*"))


def test_files_are_read_again_only_when_they_or_their_options_change(tmp_path, monkeypatch):
    reads = []
    monkeypatch.setattr(reader, "read", lambda *a, read=reader.read: reads.append(a) or read(*a))

    def load(source=(), **options):
        source = {"kind": "wfdb", "path": tmp_path / "records", **dict(source)}
        staged = stage(DatasetSpec(name="ecg", source=source, **options), tmp_path / "cache")
        return staged, len(reads)

    write_record(tmp_path / "records" / "a")
    first, _ = load()
    split = {"kind": "patients", "test": 0.5, "validation": 0.3}
    assert load(seed=7, split=split, partition="dirichlet") == (first, 1)
    assert load({"max_paced": 1})[1] == 2
    write_record(tmp_path / "records" / "a", "NNNNNNNNVV")
    changed, count = load()
    assert count == 3
    assert changed.sha256 != first.sha256
    changed.path.write_bytes(b"damaged")
    assert load() == (changed, 4)


def test_the_cache_keeps_the_latest_files_within_its_bounds(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "CACHE_FILES", 2)
    paths = [stage(listed(cohort(size)), tmp_path).path for size in (10, 11, 10, 12)]
    assert set(tmp_path.iterdir()) == {paths[0], paths[3]}
    monkeypatch.setattr(staging, "CACHE_BYTES", 1)
    assert [stage(listed(cohort(13)), tmp_path).path] == list(tmp_path.iterdir())


def test_loading_does_not_import_torch():
    modules = "fedward_data.splitting.distribution, fedward_data.sources.synthetic_ecg"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; sys.exit('torch' in sys.modules)"],
        check=True,
    )
