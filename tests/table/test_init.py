"""`fedward init` writes an experiment file that loads as it is."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from fedward.dataset import hospital_names
from fedward.errors import FedwardError
from fedward_cli.launch.delivery import read_with_source
from fedward_cli.main import app
from fedward_data.splitting.distribution import distribute
from fedward_data.splitting.staging import stage
from tests.loading.sources import write_record
from tests.table.tables import ward

WARD = ward(200)
ROWS = np.arange(len(WARD))
FILE = Path("experiment.yaml")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(path, *options):
    """What it said, the experiment, and what each hospital is assigned."""
    said = CliRunner().invoke(app, ["init", str(path), *options], catch_exceptions=False).stdout
    experiment = read_with_source(FILE)
    staged = stage(experiment.dataset, Path("cache").absolute())
    names = hospital_names(experiment.hospitals or staged.natural_hospitals)
    placements = distribute(staged, experiment.dataset, names, Path("inboxes"), reference=False)
    return said, experiment, list(placements.values())


def saved(frame, name="My ward (2024).csv", **options):
    Path(name).parent.mkdir(exist_ok=True)
    frame.to_csv(name, index=False, **options)
    return name


def test_it_settles_all_that_a_load_would_ask():
    frame = WARD.assign(
        row_id=ROWS,
        subject_id=ROWS // 2,
        admission_type_id=ROWS % 3,
        hospital=np.where(ROWS < 80, "North", "South"),
        race=np.resize(["A", "B", "B"], len(ROWS)),
        discharged_to=np.where(WARD.died == "yes", "morgue", "home"),
        potassium=np.where(ROWS == 7, "haemolysed", ROWS % 23 / 4),
        grade=np.resize(["1", "2", "3", "4", "5", "5b"], len(ROWS)),
    )
    said, experiment, placements = init(saved(frame))
    source, description = experiment.dataset.source, placements[0].description
    assert (source.label, source.patient) == ("died", "subject_id")
    assert source.ignore == ["row_id", "discharged_to"]
    assert [each.label for each in placements] == ["North", "South"]
    assert description.groups == ["sex", "age_band", "race"]
    assert list(description.columns.items())[4:] == [
        ("admission_type_id", "categorical"),
        ("race", "categorical"),
        ("potassium", "numeric"),
        ("grade", "categorical"),
    ]
    assert '"discharged_to": alone it gives the label away' in said
    assert "path: My ward (2024).csv" in FILE.read_text()


def test_names_and_values_stay_text_in_the_file():
    name = "true: [1] #\u2028x"
    frame = WARD.assign(**{name: np.where(WARD.died == "yes", "1.50", "null?")}).drop(
        columns="died"
    )
    _, experiment, placements = init(saved(frame), "--label", name, "--positive", "1.50")
    assert experiment.dataset.source.label == "true: [1] # x"
    assert placements[0].description.classes == ["not 1.5", "1.5"]


def test_the_rarer_of_two_values_is_positive():
    frame = WARD.assign(outcome=np.where(WARD.died == "yes", "ICU", "ward"))
    said, _, placements = init(saved(frame.drop(columns="died")))
    assert placements[0].description.classes[1] == "icu"
    assert "The rarer of the two values" in said


def test_a_file_with_no_header_and_a_marked_test_set():
    assert init(saved(WARD, header=False), "--label", "c5")[1].dataset.source.columns[-1] == "c5"
    FILE.unlink()
    frame = WARD.assign(split=np.where(ROWS % 4, "Train", "Test"))
    assert init(saved(frame))[1].dataset.split.column == "split"


def test_rows_that_the_marked_split_leaves_out_are_not_counted():
    frame = WARD.assign(split=np.resize(["train", "train", "", "train", "test"], len(ROWS)))
    said, experiment, _ = init(saved(frame))
    assert experiment.dataset.split.column == "split"
    assert "160 labelled rows of 160 patients" in said


def test_a_folder_of_tables_is_a_site_each_and_small_ones_are_merged():
    for name, frame in {"a": WARD[:100], "b": WARD[100:198], "c": WARD[198:]}.items():
        saved(frame, f"sites/{name}.csv")
    assert [each.label for each in init("sites")[2]] in (
        ["a", "b, c"],
        ["b, c", "a"],
        ["a, c", "b"],
        ["b", "a, c"],
    )


def test_wfdb_records():
    for number in range(7):
        write_record(Path(f"ecg/{number}"))
    _, experiment, placements = init("ecg")
    assert (experiment.dataset.source.kind, len(placements)) == ("wfdb", 2)


@pytest.mark.real_data
@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "kind"),
    [("challenge-2012",) * 2, ("mimic-iv-demo", "mimic-iv"), ("ctu-13/normal-botnet", "table")],
)
def test_public_data(real_data, folder, kind):
    assert init(real_data / folder)[1].dataset.source.kind == kind


def test_a_refusal_writes_and_replaces_nothing():
    name = saved(WARD.rename(columns={"died": "flag"}))
    Path("empty").mkdir()
    for arguments, cause in (
        ([name], 'with --label, such as "sex", "flag"'),
        ([name, "--label", "flg"], 'Did you mean "flag"'),
        ([name, "--label", "flag", "--positive", "dead"], 'has no value "dead"'),
        (["empty"], "holds nothing that Fedward knows"),
        (["absent.csv"], "was not found"),
    ):
        with pytest.raises(FedwardError, match=cause):
            init(*arguments)
        assert not FILE.exists()
    FILE.write_text("mine")
    with pytest.raises(FedwardError, match="exists, and is left as it is"):
        init(name, "--label", "flag")
    assert FILE.read_text() == "mine"


@pytest.mark.slow
def test_two_commands_take_a_table_to_a_report():
    for arguments in (["init", saved(ward(600))], ["simulate", FILE, "--json", "--home", "home"]):
        done = subprocess.run(
            [sys.executable, "-m", "fedward_cli", *arguments], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["rounds"][-1]["metrics"]["auroc"] > 0.8
    assert result["study"]["status"] == "completed"
