"""A table's own sites, and its own test set."""

import numpy as np
import pandas as pd
import pytest

from tests.loading.sources import distributed
from tests.table.tables import ward

WARD = ward()
ROWS = np.arange(len(WARD))
DAYS = pd.date_range("2023-11-01", periods=len(WARD))
BY_DATE = {"kind": "date", "column": "seen", "test_from": "2024-02-01"}
BY_COLUMN = {"kind": "column", "column": "part", "test": ["Test"]}


def test_the_partition_column_is_no_feature(load):
    dataset = load.spec(WARD, partition={"kind": "column", "column": "Unit"})
    examples, placements = distributed(dataset, 3, load.folder)
    labels = [each.label for each in placements.values()]
    assert labels == ["Cardiac, step-down", "Medical", "Surgical"]
    assert "unit" not in placements["hospital-1"].description.columns
    found = examples.sort_values("example").hospital.map(lambda number: labels[number - 1])
    assert found.tolist() == WARD.unit.tolist()


def test_each_file_may_be_saved_in_its_own_way(load):
    second = WARD[60:][WARD.columns[::-1]].rename(columns=str.upper)
    files = {"north": WARD[:60], "south": second.to_csv(index=False, sep=";", decimal=",")}
    loaded = load(files)
    pd.testing.assert_frame_equal(loaded.cells, load(WARD).cells)
    assert loaded.examples.site.tolist() == ["north"] * 60 + ["south"] * 60
    held_out = load(files, split={"kind": "column", "column": "site", "test": ["south"]})
    assert held_out.examples.split.tolist() == ["train"] * 60 + ["test"] * 60


def test_row_numbers_in_each_file_are_no_patients(load):
    loaded = load({"north": WARD.to_csv(), "south": WARD.to_csv()})
    assert loaded.examples.key.nunique() == 240
    assert list(loaded.description.columns) == ["age", "sex", "unit", "lactate"]


def test_files_with_different_columns_are_refused_by_name(load):
    files = {"north": WARD, "south": WARD.drop(columns="lactate")}
    assert 'south lacks "lactate"' in load.refusal(files)
    assert "lactate" not in load(files, ignore=["lactate"]).description.columns


def test_a_column_that_tells_a_site_nothing_is_shown_by_site(load):
    files = {"north": WARD.assign(lactate=np.nan), "south": WARD.assign(sex="F")}
    found = load(files).table("Columns that tell a site nothing")
    assert found == [["sex", "", "south"], ["lactate", "north", ""]]


def test_a_patient_at_two_sites_has_one_split(load):
    files = {"north": WARD.assign(mrn=ROWS), "south": ward(seed=1).assign(mrn=ROWS + 60.0)}
    examples, _ = distributed(load.spec(files, patient="mrn"), 2, load.folder)
    by_patient = examples.groupby("key")
    assert (by_patient.hospital.nunique() == 2).sum() == 60
    assert by_patient.split.nunique().max() == 1


def test_a_column_marks_the_test_set(load):
    frame = WARD.assign(part=["train", "TEST", "train", ""] * 30)
    loaded = load(frame, split=BY_COLUMN)
    assert loaded.examples.split.tolist() == ["train", "test", "train"] * 30
    assert "part" not in loaded.description.columns
    assert loaded.table("Rows left out")[0][1] == 30
    assert 'has no value "held out"' in load.refusal(
        frame, split=BY_COLUMN | {"test": ["held out"]}
    )
    straddling = load.refusal(frame.assign(who=ROWS // 4), split=BY_COLUMN, patient="who")
    assert "puts 30 patients in both the training and the test set" in straddling


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d 23:59:01.5",
        "%Y-%m-%dT01:00+05:00",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%Y%m%d",
        "%d-%b-%Y",
        "%B %d, %Y",
        "%d%b%Y:00:00:00",
    ],
)
def test_a_date_marks_the_test_set(load, spelling):
    loaded = load(WARD.assign(seen=DAYS.strftime(spelling)), split=BY_DATE)
    assert (loaded.examples.split == "test").tolist() == (DAYS >= "2024-02-01").tolist()


def test_a_date_in_doubt_is_refused(load):
    frame = WARD.assign(seen=["01/03/2024", "02/01/2023"] * 60)
    assert "day_first" in load.refusal(frame, split=BY_DATE)
    loaded = load(frame, split=BY_DATE | {"day_first": True})
    assert loaded.examples.split.tolist() == ["test", "train"] * 60
    assert "no patient is left" in load.refusal(frame, split=BY_DATE | {"day_first": False})
    frame.loc[5, "seen"] = "31/02/2024"
    assert '"31/02/2024" (data row 6), which is no date' in load.refusal(frame, split=BY_DATE)


def test_a_known_patients_later_rows_neither_train_nor_test(load):
    frame = WARD.assign(seen=DAYS, who=np.where(ROWS >= 110, 0, ROWS))
    loaded = load(frame, split=BY_DATE, patient="who")
    assert loaded.examples.split.tolist() == ["train"] * 92 + ["test"] * 18
    assert loaded.table("Rows left out")[0][1] == 10


@pytest.mark.real_data
def test_ctu_13_reads_as_pandas_reads_it(load, real_data):
    files = {file.name[:11]: file for file in sorted(real_data.glob("ctu-13/normal-botnet/*.gz"))}
    loaded = load(files, label="Label", positive="Botnet")
    expected = pd.concat([pd.read_csv(file) for file in files.values()])
    assert np.array_equal(loaded.cells, expected[["Dur", "TotPkts", "TotBytes", "SrcBytes"]])
    assert np.array_equal(loaded.examples.label == "botnet", expected.Label == "Botnet")


@pytest.mark.real_data
@pytest.mark.slow
def test_raw_ctu_13_gives_the_flows_of_its_scenario(load, real_data):
    columns = ["Dur", "TotPkts", "TotBytes", "SrcBytes"]
    raw = load(
        real_data / "ctu-13/raw/capture20110816.binetflow.gz",
        label="Label",
        positive="*botnet*",
        missing={"Label": "*background*"},
        features=columns,
    )
    cut = pd.read_csv(real_data / "ctu-13/normal-botnet/scenario-06.csv.gz")
    assert np.allclose(raw.cells, cut[columns])
    assert np.array_equal(raw.examples.label == "*botnet*", cut.Label == "Botnet")
