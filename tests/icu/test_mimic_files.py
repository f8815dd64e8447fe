"""The ways in which MIMIC-IV's files are kept, and how damaged ones are refused."""

import csv
import gzip
import shutil

import pytest

from fedward.errors import FedwardError
from fedward_data.sources.mimic_iv import tables
from tests.icu.mimic import HEART_RATE, LACTATE


@pytest.fixture(autouse=True)
def _two_stays(mimic):
    for stay in (1, 2):
        mimic.stay(stay)
        mimic.event(stay, HEART_RATE, 1, 80.5, stored=2)
        mimic.event(stay, LACTATE, 1, 2.5, comments='two "quoted",\nlines')


@pytest.mark.parametrize(
    "saved",
    [
        {"suffix": ".csv.gz"},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n", "quoting": csv.QUOTE_ALL},
        {"sep": ";", "na_rep": "NULL"},
        {"edit": lambda frame: frame.rename(columns=str.upper).iloc[:, ::-1]},
        {"edit": lambda frame: frame.reindex([-1, *frame.index, -2])},
    ],
)
def test_a_copy_that_was_saved_another_way_is_the_same_data_set(mimic, saved):
    clean = mimic.load().staged.sha256
    shutil.rmtree(mimic.root)
    mimic.root = mimic.folder / "v=3.1 [copy]"
    mimic.write(**saved)
    assert mimic.load().staged.sha256 == clean


def test_tables_may_lie_in_one_folder_and_urine_may_be_absent(mimic):
    clean = mimic.load().staged
    for file in list(mimic.root.glob("*/*")):
        file.rename(mimic.root / file.name)
    (mimic.root / "outputevents.csv").unlink()
    loaded = mimic.load()
    assert (loaded.staged.sha256, loaded.staged.description) == (clean.sha256, clean.description)
    assert "urine output is missing" in loaded.lines


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("icu/icustays", lambda text: text.replace("intime", "in"), "the column intime"),
        ("icu/icustays", lambda text: text.replace("2159-03-01", "01/03/2159"), "times like"),
        ("icu/chartevents", lambda text: text.replace("80.5", "high"), "valuenum must hold"),
        ("icu/chartevents", lambda text: text[:-20], "Expected 11 columns"),
        ("icu/chartevents", lambda text: text + "x" * 2**22, "under 1 MiB"),
        ("hosp/patients", lambda text: text + "1,M,30,2150,,\n", "repeated subject_id"),
        ("hosp/admissions", lambda text: text.replace(",0\n", ",2\n"), "must be 0 or 1"),
        ("hosp/labevents", lambda text: "", "does not name the column"),
    ],
)
def test_a_damaged_table_is_named_and_nothing_is_kept(mimic, name, edit, message):
    mimic.write()
    path = mimic.root / f"{name}.csv"
    path.write_text(edit(path.read_text()))
    with pytest.raises(FedwardError, match=f"{name}.*{message}"):
        mimic.load()
    assert not list(mimic.folder.glob("*/cache/*"))


def test_a_missing_table_is_named(mimic):
    mimic.write()
    (mimic.root / "hosp/labevents.csv").unlink()
    with pytest.raises(FedwardError, match=r"no labevents\.csv\.gz"):
        mimic.load()


@pytest.mark.parametrize("damage", [lambda b: b[:-8], lambda b: b[:-8] + bytes(4) + b[-4:]])
def test_a_download_that_is_cut_short_or_corrupt_is_refused(mimic, damage):
    mimic.write(".csv.gz")
    path = mimic.root / "icu/chartevents.csv.gz"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(FedwardError, match=r"chartevents.*Download it again"):
        mimic.load()


def test_a_file_that_expands_without_end_is_refused(mimic, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_BYTES", 2**12)
    mimic.write(".csv.gz")
    with (mimic.root / "icu/chartevents.csv.gz").open("ab") as file:
        file.write(gzip.compress(b"\n" * 2**22))
    with pytest.raises(FedwardError, match="expands over 200 times"):
        mimic.load()
