import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedward.errors import FedwardError
from fedward.spec.experiment import located, read_experiment
from fedward_data.sources.images.idx import fitted
from fedward_data.splitting.staging import stage
from tests.images.files import examples, staged, write_idx

EXAMPLE = Path(__file__).parents[2] / "examples" / "fairness-mnist.yaml"
COLOURS = {"red": [0, 1], "blue": [2, 3]}
CLIENTS = {"sizes": [600, 400], "shares": {"red": [0.7, 0.2]}}


@pytest.fixture
def folder(tmp_path):
    return write_idx(tmp_path / "idx")


def test_plain_files_keep_their_own_test_set(tmp_path, folder):
    packed = folder / "train-images-idx3-ubyte.gz"
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    result = staged(tmp_path, folder)
    found = examples(result)
    assert found.split.value_counts().to_dict() == {"train": 1000, "test": 200}
    assert found.pixels.tolist() == [bytes([label + 1] * 16 * 18) for label in found.label]
    assert result.description.details == {"shape": [16, 18, 1]}


def test_clients_get_their_sizes_their_shares_and_balanced_tests(tmp_path, folder):
    result = staged(tmp_path, folder, colours=COLOURS, clients=CLIENTS)
    found = examples(result)
    train, test = found[found.split == "train"], found[found.split == "test"]
    counts = pd.crosstab(train.client, train.colour)
    assert counts.sum(axis=1).tolist() == [600, 400]
    assert counts.red.tolist() == pytest.approx([420, 80], abs=1)
    assert (pd.crosstab(test.client, test.label) == 25).all(axis=None)
    assert set(zip(found.label, found.colour, (p[:3] for p in found.pixels), strict=True)) == {
        (0, "red", b"\1\0\0"),
        (1, "red", b"\2\0\0"),
        (2, "blue", b"\0\0\3"),
        (3, "blue", b"\0\0\4"),
    }
    assert result.natural_hospitals == 2


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 1000), st.integers(0, 2**16))
def test_fitting_meets_both_totals_exactly(height, width, total, seed):
    rng = np.random.default_rng(seed)
    rows, columns = (rng.multinomial(total, rng.dirichlet([1] * n)) for n in (height, width))
    counts = fitted(rng.dirichlet([0.05] * width, height), rows, columns)
    assert (counts >= 0).all()
    assert (counts.sum(1).tolist(), counts.sum(0).tolist()) == (rows.tolist(), columns.tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colours": {"red": [0, 1]}}, "list each of the classes 0, 1, 2, 3"),
        ({"clients": {"sizes": [900, 200]}}, "only 1,000 training images"),
        ({"clients": {"sizes": [1] * 51}}, "too few for 51 clients"),
        (
            {"colours": COLOURS, "clients": CLIENTS | {"shares": {"red": [0.9, 0.9]}}},
            "ask for 900 red images, but 500",
        ),
        ({"size": 32}, "`size` does not apply to idx files"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(tmp_path, folder, options, message):
    with pytest.raises(FedwardError, match=message):
        staged(tmp_path, folder, **options)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: gzip.compress(data)[:-30], "cut short"),
        (lambda data: gzip.compress(data[:-1]), "cut short"),
        (lambda data: gzip.compress(data + b"\0"), "damaged"),
        (lambda data: gzip.compress(b"<html>"), "no idx file"),
        (lambda data: gzip.compress(data[:4] + b"\xff" * 12), "values, not 1 to"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, folder, spoil, message):
    file = folder / "t10k-images-idx3-ubyte.gz"
    file.write_bytes(spoil(gzip.decompress(file.read_bytes())))
    with pytest.raises(FedwardError, match=f"t10k-images.*{message}"):
        staged(tmp_path, folder)


@pytest.mark.real_data
@pytest.mark.slow
def test_the_example_has_the_published_clients(tmp_path):
    dataset = located(read_experiment(EXAMPLE).dataset, EXAMPLE)
    train = examples(stage(dataset, tmp_path)).query("split == 'train'")
    assert train.groupby("client").size().tolist() == [12806, 13466, 14107, 9250, 10371]
    red = (train.label <= 4).groupby(train.client).mean()
    assert red.round(2).tolist() == [0.31, 0.52, 0.54, 0.53, 0.69]
