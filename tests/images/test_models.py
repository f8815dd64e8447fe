import json

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from fedward.errors import FedwardError
from fedward.models.cards.images import LenetOptions, XrayCnnOptions
from fedward.models.model import GroupThresholds, Model
from fedward.spec.experiment import located, read_experiment
from fedward_cli.main import app
from fedward_data.drafting import write_experiment
from fedward_data.splitting.staging import stage
from fedward_hospital import inference
from fedward_hospital.methods.neural.networks.images import Lenet, xray_cnn
from tests.images import files


def test_lenet_is_the_textbook_network():
    ours = Lenet(LenetOptions(), (28, 28, 3), 10)
    textbook = nn.Sequential(
        *(nn.Conv2d(3, 6, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(256, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )
    tensors = zip(textbook.state_dict(), ours.state_dict().values(), strict=True)
    textbook.load_state_dict(dict(tensors))
    images = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (4, 28, 28, 3), np.uint8))
    torch.testing.assert_close(ours(images), textbook(images.permute(0, 3, 1, 2) / 255))


@pytest.mark.parametrize("shape", [(16, 16, 1), (50, 37, 3)])
def test_exposure_does_not_change_what_the_x_ray_network_sees(shape):
    torch.manual_seed(0)
    network = xray_cnn(XrayCnnOptions(), shape, 2).eval()
    images = torch.randint(0, 100, (3, *shape), dtype=torch.uint8)
    torch.testing.assert_close(network(images), network(2 * images + 50), atol=0.01, rtol=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    rows = [(f"{n:03}.png", n % 3 == 0, n // 2, "MF"[n // 2 % 2]) for n in range(120)]
    for name, sick, *_ in rows:
        files.write_image(folder / name, bright=sick)
    pd.DataFrame(rows, columns=["file", "label", "patient", "sex"]).to_csv(folder / "labels.csv")
    return folder


@pytest.fixture(scope="module")
def trained(federation, folder):
    source = {"kind": "images", "path": folder, "label": "label", "size": 24}
    name = federation.load({"name": "scans", "source": source}, hospitals=2)
    return federation.train(name, rounds=3, model={"batch_size": 8}, threshold=0.5)


def test_the_default_model_learns_and_predicts_from_files(federation, trained, folder, tmp_path):
    run, rounds = trained
    assert run.spec.model.name == "xray-cnn"
    assert rounds[-1].metrics["accuracy"] == 1
    assert set(rounds[-1].by_group["sex"]) == {"F", "M"}

    (tmp_path / "model").write_bytes(federation.client.download(run.id))
    files.write_image(tmp_path / "new/=1+1.png", bright=True)
    files.write_image(tmp_path / "new/ward/b.jpg")
    (tmp_path / "new/empty.png").touch()
    arguments = ["predict", tmp_path / "model", tmp_path / "new", "--out", tmp_path, "--json"]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert list(json.loads(result.stdout)["skipped"]) == ["empty.png"]
    table = pd.read_csv(tmp_path / "new-predictions.csv")
    assert table[["file", "flagged"]].to_numpy().tolist() == [["'=1+1.png", 1], ["ward/b.jpg", 0]]


def test_predict_refuses_what_it_cannot_judge(federation, trained, folder):
    model = Model.from_bytes(federation.client.download(trained[0].id))
    assert (
        inference.predict(model, inference.PredictionRequest(folder / "000.png")).summary["images"]
        == 1
    )
    with pytest.raises(FedwardError, match="no image"):
        inference.predict(model, inference.PredictionRequest(folder / "labels.csv"))
    by_sex = model.changed(group_thresholds=GroupThresholds(attribute="sex", by_group={}))
    with pytest.raises(FedwardError, match='threshold for each "sex"'):
        inference.predict(by_sex, inference.PredictionRequest(folder))


def two_collections(folder):
    files.write_nih(folder / "nih")
    files.write_chexpert(folder / "stanford")


@pytest.mark.parametrize(
    ("write", "count", "hospitals"),
    [
        (files.write_idx, 1200, None),
        (files.write_mimic_cxr, 3, None),
        (two_collections, 8, 2),
        (lambda folder: files.write_own(folder, "scan,label,mrn a.png,1,1 b.png,0,1"), 2, None),
    ],
)
def test_init_writes_a_file_that_loads(tmp_path, write, count, hospitals):
    write(tmp_path / "data")
    file = tmp_path / "experiment.yaml"
    write_experiment(tmp_path / "data", None, [], file)
    result = stage(located(read_experiment(file).dataset, file), tmp_path / "cache")
    assert (len(files.examples(result)), result.natural_hospitals) == (count, hospitals)
