"""Arrays on disk, and the cache that holds them."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from fedward_data import inputs
from fedward_data.inputs import mapped_array
from fedward_hospital.node.site import IN_USE, MAPPED_SHARE, Cache, safe_reason, size_of

ROWS = np.random.default_rng(0).random((1000, 4, 64), np.float32)


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(inputs, "IN_MEMORY_BYTES", 1000)


def in_batches(folder, rows=ROWS):
    order = np.concatenate(np.random.default_rng(1).permutation(np.arange(1000).reshape(-1, 10)))
    batches = [(places, rows[places]) for places in np.split(order, [0, 7, 300, 300])]
    return mapped_array(batches, rows.shape, np.float32, folder)


def open_files(folder):
    links = [link for link in Path("/proc/self/fd").iterdir() if link.exists()]
    return [link for link in links if str(link.readlink()).startswith(str(folder))]


@pytest.mark.parametrize("limit", [1000, ROWS.nbytes])
def test_rows_arrive_in_any_order_and_cannot_be_changed(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(inputs, "IN_MEMORY_BYTES", limit)
    array = in_batches(tmp_path)
    assert np.array_equal(array, ROWS)
    assert not array.flags.writeable
    assert size_of(array) == ROWS.nbytes * (MAPPED_SHARE if limit < ROWS.nbytes else 1)


def test_no_rows_keep_their_shape(tmp_path):
    assert mapped_array([], (0, 721), np.float32, tmp_path).shape == (0, 721)


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs Linux's list of open files")
def test_the_file_has_no_name_is_its_owners_alone_and_goes_with_the_array(tmp_path, on_disk):
    array = in_batches(tmp_path)
    (file,) = open_files(tmp_path)
    assert (file.stat().st_nlink, file.stat().st_mode & 0o777) == (0, 0o600)
    assert not list(tmp_path.iterdir())
    del array
    assert not open_files(tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid(), reason="only root can mount a small disk")
def test_a_full_disk_is_an_error_and_is_left_empty(tmp_path, on_disk):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=512k", "tmpfs", tmp_path], check=True)
    try:
        with pytest.raises(OSError, match="No space") as raised:
            in_batches(tmp_path)
        assert safe_reason(raised.value) == "its disk is full"
        assert np.array_equal(in_batches(tmp_path, ROWS[:, 0]), ROWS[:, 0])
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def is_held(cache, key):
    return cache.get(key, lambda: None) is not None


def test_the_cache_counts_bytes_and_drops_the_least_recently_used():
    cache = Cache(100_000)
    for key in range(200):
        cache.get(key, lambda: np.zeros(1000, np.uint8))
        assert is_held(cache, 0)
    assert all(is_held(cache, key) for key in range(101, 200))
    assert not is_held(cache, 100)


def test_a_value_that_grows_is_counted_and_stays_only_while_in_use():
    cache = Cache(100_000)
    cache.get("large", dict)["rows"] = np.zeros(200_000, np.uint8)
    for key in range(IN_USE - 1):
        cache.get(key, list)
    assert is_held(cache, "large")
    for key in range(IN_USE):
        cache.get(("later", key), list)
    assert not is_held(cache, "large")
