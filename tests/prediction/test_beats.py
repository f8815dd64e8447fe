import json
import shutil

import numpy as np
import pandas as pd
import pytest
import wfdb
from PIL import Image
from scipy.signal import resample_poly
from typer.testing import CliRunner
from wfdb.processing import compare_annotations

from fedward.errors import FedwardError
from fedward.models.model import GroupThresholds, Model
from fedward.spec.sources.synthetic_ecg import SyntheticEcgSource
from fedward_cli.main import app
from fedward_data.ecg import detection
from fedward_data.ecg.records import read_beats, read_recording
from fedward_data.sources.synthetic_ecg import write_records
from fedward_hospital import inference
from tests.strategies.test_runs import SMALL_CNN


def fedward(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    write_records(folder, SyntheticEcgSource(patients=2, minutes=1, seed=5))
    return folder


@pytest.fixture(scope="module")
def run(federation):
    return federation.train(rounds=3)[0]


@pytest.fixture
def model(federation, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").write_bytes(federation.client.download(run.id))
    return tmp_path / "model"


@pytest.fixture
def record(records, tmp_path):
    return shutil.copytree(records, tmp_path / "copy") / "s0001"


def errors(recording, found, annotated):
    compared = compare_annotations(annotated, found, round(0.15 * recording.rate))
    return compared.fn + compared.fp


@pytest.mark.parametrize(
    "options",
    [
        "beat-net",
        SMALL_CNN,
        pytest.param("logistic", marks=pytest.mark.slow),
        pytest.param("boosting", marks=pytest.mark.slow),
    ],
)
def test_predict_and_evaluate_agree_beat_for_beat(federation, records, model, options):
    run, _ = federation.train(rounds=2, model=options, threshold="validation")
    home = federation.embedded.home.root
    CliRunner().invoke(app, ["download", str(run.id), str(model), "--home", str(home)])
    source, split = {"kind": "wfdb", "path": records}, {"kind": "patients", "test": 1}
    name = federation.load({"name": "to-predict", "source": source, "split": split}, hospitals=1)
    (judged,) = fedward("evaluate", run.id, name, "--round", 2, "--home", home)["rounds"]

    files = [fedward("predict", model, each)["files"] for each in records.glob("*.hea")]
    beats = pd.concat(pd.read_csv(csv) for csv, _, _ in files).query("whole_window == 1")
    counts = np.bincount(2 * (beats["annotated"] != "N") + beats["flagged"], minlength=4)
    assert counts.tolist() == [judged["metrics"][count] for count in ("tn", "fp", "fn", "tp")]


def test_the_three_files_tell_one_story(model, record):
    summary = fedward("predict", model, record.with_suffix(".dat"), "--detect")
    csv, notes, picture = summary["files"]
    beats, recording = pd.read_csv(csv), read_recording(record)
    assert (summary["annotator"], summary["beats"]) == (None, len(beats))
    assert errors(recording, beats["sample"].to_numpy(), read_beats(record, recording).samples) <= 1
    written = wfdb.read_annotations(notes)
    assert (written.fs, list(written.sample)) == (recording.rate, list(beats["sample"]))
    assert list(written.symbol) == [name[0] for name in beats["class"]]
    assert list(beats["flagged"]) == list(beats["class"] != "N")
    assert Image.open(picture).format == "PNG"


def test_without_beat_annotations_the_detector_is_used(model, record):
    record.with_suffix(".atr").rename(record.with_suffix(".ecg"))
    rhythm = wfdb.Annotation("s0001", "atr", sample_indices=np.array([1]), symbols=["+"])
    wfdb.write_annotations(record.with_suffix(".atr"), rhythm)
    trained = inference.read_model(model)
    for annotator in (None, "ecg"):
        result = inference.predict(
            trained, inference.PredictionRequest(record, annotator=annotator)
        )
        assert result.summary["annotator"] == annotator
    for annotator, message in (("atr", "--detect"), ("qrs", "s0001.qrs"), ("../x", "extension")):
        with pytest.raises(FedwardError, match=message):
            inference.predict(trained, inference.PredictionRequest(record, annotator=annotator))


def test_nothing_beside_the_record_is_overwritten(model, record):
    shutil.copy(record.with_suffix(".atr"), record.with_suffix(".pred"))
    before = {file: file.read_bytes() for file in record.parent.iterdir()}
    with pytest.raises(FedwardError, match="would be overwritten"):
        fedward("predict", model, record, "--out", "copy")
    assert {file: file.read_bytes() for file in record.parent.iterdir()} == before


def test_what_cannot_be_applied_is_refused_with_its_cause(model, record):
    whole = Model.from_bytes(model.read_bytes())
    model.with_name("personal").write_bytes(whole.changed(personal=["head"]).to_bytes())
    for arguments, message in (
        (("personal", record), "fedward hospital export"),
        ((record.with_suffix(".dat"), model), "is not a model"),
        ((model, record.parent), "is a folder"),
        ((model, "."), "is a folder"),
        ((model, "absent"), "no header"),
    ):
        with pytest.raises(FedwardError, match=message):
            fedward("predict", *arguments)
    assert not model.with_name("predictions").exists()


def test_a_patient_gets_the_threshold_of_their_group(model, record):
    fitted = GroupThresholds(attribute="sex", by_group={read_recording(record).sex: 1e-12})
    trained = inference.read_model(model).changed(group_thresholds=fitted)
    summary = inference.predict(trained, inference.PredictionRequest(record)).summary
    assert summary["flagged"] == summary["beats"]


@pytest.mark.parametrize("rate", [62, 128, 1000])
def test_beats_are_found_at_any_rate_and_across_blocks(record, monkeypatch, rate):
    monkeypatch.setattr(detection, "BLOCK", 7)
    recording = read_recording(record)
    signal = resample_poly(recording.signal, rate, round(recording.rate))
    found = np.rint(detection.detect_beats(signal, rate) * recording.rate / rate).astype(int)
    assert errors(recording, found, read_beats(record, recording).samples) <= 1


def test_the_second_lead_stands_in_and_a_gap_in_both_has_no_beats(record):
    recording = read_recording(record)
    second, signal = round(recording.rate), recording.signal.copy()
    signal[10 * second : 30 * second, 0] = signal[40 * second : 50 * second] = np.nan
    annotated = read_beats(record, recording).samples
    visible = annotated[np.isfinite(signal[annotated, 1])]
    assert errors(recording, detection.detect_beats(signal, second), visible) <= 2
    assert not len(detection.detect_beats(np.full_like(signal, np.nan), second))


@pytest.mark.real_data
@pytest.mark.slow
def test_the_wide_beats_of_a_training_record_are_found(real_data):
    """With the narrower wavelet of wfdb 7.3 and later, over 2% of them are missed."""
    record = real_data / "mitdb" / "207.hea"
    recording = read_recording(record)
    found = detection.detect_beats(recording.signal, recording.rate)
    annotated = read_beats(record, recording).samples
    nearest = abs(annotated[:, None] - found).min(1)
    assert np.mean(nearest > 0.15 * recording.rate) < 0.005


REFUSED = {"100_3chan": "too short", "p10143": "no ECG lead"}
SAMPLES = [
    *REFUSED,
    *("03700181", "3000003_0003", "a103l", "a103l-no-len", "mixedsignals", "s0010_re", "v102s"),
    *("test01_00s", "test01_00s_skew", "multi-segment/041s/041s"),
    "multi-segment/s25047/s25047-2704-05-04-10-44",
]


@pytest.mark.real_data
@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_record_goes_through_or_is_refused(model, real_data, name):
    arguments = "predict", model, real_data / "wfdb-samples" / name
    if name in REFUSED:
        with pytest.raises(FedwardError, match=REFUSED[name]):
            fedward(*arguments)
    else:
        summary = fedward(*arguments)
        assert 30 < 60 * summary["beats"] / summary["seconds"] < 160
