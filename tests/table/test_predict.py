"""`fedward predict` on a table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from typer.testing import CliRunner

from fedward.errors import FedwardError
from fedward_cli.main import app
from tests.table.tables import ward

WARD = ward(600).assign(part=["train", "train", "test"] * 200)
WARD["lactate"] = WARD.lactate.fillna(-1)
TESTED = WARD[WARD.part == "test"]


@pytest.fixture(scope="module")
def trained(federation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("predict")
    WARD.to_csv(folder / "ward.csv", index=False)
    source = {
        "kind": "table",
        "path": folder / "ward.csv",
        "label": "died",
        "missing": {"lactate": -1},
    }
    split = {"kind": "column", "column": "part", "test": ["test"]}
    name = federation.load({"name": "to-predict", "source": source, "split": split}, hospitals=2)

    def train(**settings):
        run, rounds = federation.train(name, rounds=2, **settings)
        file = folder / f"{run.id}.safetensors"
        file.write_bytes(federation.http.get(f"/v1/runs/{run.id}/model").content)
        return file, rounds[-1]

    return train


@pytest.fixture(scope="module")
def model(trained):
    return trained()[0]


def predict(model, frame, folder, **options):
    frame.to_csv(folder / "new.csv", index=False, **options)
    arguments = ["predict", model, folder / "new.csv", "--out", folder / "out"]
    said = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    return pd.read_csv(folder / "out" / "new-predictions.csv", dtype={"note": str}), said


@pytest.mark.parametrize(
    "settings", [{}, {"model": {"name": "logistic"}, "mitigation": {"thresholds": "sex"}}]
)
def test_it_decides_as_the_hospitals_did(trained, tmp_path, settings):
    model, last = trained(**settings)
    typed = TESTED.assign(unit=TESTED.unit.str.upper()).rename(columns={"age": "AGE"})
    found, _ = predict(model, typed[typed.columns[::-1]], tmp_path, sep=";", decimal=",")
    assert confusion_matrix(TESTED.died, found.predicted).tolist() == last.confusion
    assert found.died.tolist() == TESTED.died.tolist()


def test_carried_text_stays_text(model, tmp_path):
    notes = ["=1+1", "@SUM(A1)", "-2+3", "-2.5", "\t+A1", "plain"]
    found, _ = predict(model, TESTED[:6].assign(note=notes, score=1, **{"=A1": 1}), tmp_path)
    assert found.note.tolist() == ["'=1+1", "'@SUM(A1)", "'-2+3", "-2.5", "'+A1", "plain"]
    assert {"'=A1", "score (given)", "score"} <= set(found)


def test_what_the_model_cannot_use_is_named(model, tmp_path):
    found, said = predict(model, TESTED[:4].assign(unit="Burns", lactate=np.nan), tmp_path)
    assert len(found) == 4
    assert 'In 4 rows, "unit" is a category that the model does not know' in said
    assert '"lactate" is missing in every row' in said
    with pytest.raises(FedwardError, match='lacks columns that the model needs: "age"'):
        predict(model, TESTED.drop(columns="age"), tmp_path)
    with pytest.raises(FedwardError, match=r'"old" \(data row 1\)'):
        predict(model, TESTED.assign(age="old"), tmp_path)
