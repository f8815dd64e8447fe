"""Reading the sets of Challenge 2012, packed and unpacked."""

import gzip
import shutil
import tarfile

import numpy as np
import pytest
from pydantic import ValidationError

from fedward.errors import FedwardError
from fedward_data.sources.challenge_2012 import files
from tests.icu.loaded import load, spec

OUTCOMES = "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n"


def record(number, *lines, age=54, gender=0, unit=4):
    known = {"RecordID": number, "Age": age, "Gender": gender, "Height": -1, "ICUType": unit}
    opening = [f"00:00,{name},{value}" for name, value in known.items()]
    return "\n".join(["Time,Parameter,Value", *opening, *lines, ""])


@pytest.fixture
def folder(tmp_path):
    readings = ["00:07,HR,73", "30:00,HR,-1", "48:00,HR,1e+02", "01:00,pH,735", "02:00,,1.9"]
    sets = {
        "a": {1: record(1, *readings, "48:01,HR,200"), 2: record(2, age=-1, gender=-1, unit=1)},
        "b": {3: record(3, "01:00,pH,7.35", gender=1)},
        "c": {4: record(4, "01:00,Urine,0")},
    }
    for name, records in sets.items():
        (tmp_path / f"data/set-{name}").mkdir(parents=True)
        for number, text in records.items():
            (tmp_path / f"data/set-{name}/{number}.txt").write_text(text)
        outcomes = "".join(f"{number},6,1,5,-1,{number % 2}\n" for number in records)
        (tmp_path / f"data/Outcomes-{name}.txt").write_text(OUTCOMES + outcomes)
    return tmp_path / "data"


def read(folder, **options):
    return load(folder.parent, "challenge-2012", path=folder, **options)


def pack(folder, form="gztar"):
    archive = shutil.make_archive(folder / "set-a", form, folder, "set-a")
    shutil.rmtree(folder / "set-a")
    return folder / archive


def test_missing_impossible_and_late_values_are_no_features(folder):
    loaded = read(folder)
    first, second = loaded.stays.loc[1], loaded.stays.loc[2]
    assert first[["heart_rate_count", "heart_rate_last", "ph_count"]].tolist() == [2, 100, 0]
    assert first[["age", "sex", "@ICUType", "died"]].tolist() == [54, "F", "surgical", 1]
    assert second[["age", "sex", "height_first", "heart_rate_max"]].isna().all()
    assert second[["@sex", "@age_band", "heart_rate_count"]].tolist() == ["unknown", "unknown", 0]
    assert loaded.table("Readings")["ph"]["out of range"] == 1
    assert loaded.table("Cohort")["a"]["with no readings"] == 1
    assert "left out 2 lines" in loaded.lines


def test_no_column_of_the_outcomes_but_the_label_matters(folder):
    before = read(folder).staged.sha256
    (folder / "Outcomes-a.txt").write_text("In-hospital_death;RecordID\r\n0;2\r\n\r\n1;1\r\n")
    assert read(folder).staged.sha256 == before


def test_sets_are_named_for_training_and_testing(folder):
    stays = read(folder, train=["A", "b"], test="c").stays
    assert (stays["split"] == "test").to_dict() == {1: False, 2: False, 3: False, 4: True}
    with pytest.raises(ValidationError, match="set b is named twice"):
        spec("challenge-2012", path=folder, train=["a", "b"])
    with pytest.raises(FedwardError, match="has no set-d"):
        read(folder, test=["d"])
    with pytest.raises(FedwardError, match='no split of kind "named"'):
        _ = read(folder, split={"kind": "named", "name": "a-b"}).stays


@pytest.mark.parametrize("form", ["gztar", "tar", "zip"])
def test_a_packed_set_is_the_same_data_set(folder, form):
    unpacked = read(folder).staged.sha256
    (folder / "set-a/._1.txt").write_bytes(b"\0\5\26\7")
    pack(folder, form)
    assert read(folder).staged.sha256 == unpacked


def test_a_record_that_windows_saved_is_the_same(folder):
    before, path = read(folder).staged.sha256, folder / "set-a/1.txt"
    path.write_text(path.read_text().upper() + "\n,,\n", encoding="utf-8-sig", newline="\r\n")
    assert read(folder).staged.sha256 == before


def test_a_record_with_no_outcome_is_left_out_and_never_a_survivor(folder):
    (folder / "Outcomes-a.txt").write_text(OUTCOMES + "1,6,1,5,-1,\n2,6,1,5,-1,0\n9,6,1,5,-1,0\n")
    loaded = read(folder)
    assert list(loaded.stays.index) == [2, 3]
    assert loaded.stays["heart_rate_count"].sum() == 0
    assert loaded.table("Cohort")["a"]["left out: no outcome"] == 1
    assert "set-a lacks 1 of the 3 records" in loaded.lines


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("set-a/2.txt", record(2, "01:00,HR,fast"), r"2\.txt.*fast"),
        ("set-a/2.txt", record(2, "noon,HR,80"), r"2\.txt.*'noon' is no time"),
        ("set-a/2.txt", record(2, "01:00,HR"), r"2\.txt.*Expected 3 columns"),
        ("set-a/2.txt", "", r"2\.txt.*first line"),
        ("set-a/2.txt", record(1), "record 1 is in set a and again in set a"),
        ("set-a/2.txt", "x" * 2**21, r"2\.txt is over 1 MiB"),
        ("Outcomes-a.txt", OUTCOMES + "1,6,1,5,-1,2\n", "not 0 or 1"),
        ("Outcomes-a.txt", OUTCOMES + "1,6,1,5,-1,1\n1,6,1,5,-1,0\n", "two outcomes"),
        ("Outcomes-a.txt", OUTCOMES + "3,6,1,5,-1,1\n", "outcome of no record"),
    ],
    ids=range(9),
)
def test_a_faulty_file_is_named(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(FedwardError, match=message):
        read(folder)


@pytest.mark.parametrize("damage", [lambda b: b[:150], lambda b: b[:-8], lambda b: b"<html>"])
def test_a_damaged_archive_is_refused(folder, damage):
    archive = pack(folder)
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(FedwardError, match=r"set-a\.tar\.gz is damaged"):
        read(folder)


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ({"name": "../9.txt"}, "leaves the archive"),
        ({"name": "/set-a/9.txt"}, "leaves the archive"),
        ({"type": tarfile.SYMTYPE, "linkname": "../set-b/3.txt"}, "holds a link"),
        ({"size": 2**21}, "over 1 MiB"),
        ({"name": "padding", "size": 2**40}, "unpacks to over 256 MiB"),
        ({"type": tarfile.GNUTYPE_LONGNAME, "size": 2**32}, "a header is over|damaged"),
    ],
)
def test_an_archive_that_reaches_out_or_explodes_is_refused(folder, member, message):
    info = tarfile.TarInfo("set-a/9.txt")
    for name, value in member.items():
        setattr(info, name, value)
    pack(folder).write_bytes(gzip.compress(info.tobuf(tarfile.GNU_FORMAT) + bytes(2**22), 1))
    with pytest.raises(FedwardError, match=message):
        read(folder)
    assert not list(folder.parent.rglob("9.txt"))


@pytest.mark.parametrize("form", ["gztar", "zip"])
@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 2), ("MAX_SET_BYTES", 200)])
def test_a_set_past_a_limit_is_refused(folder, monkeypatch, form, limit, value):
    monkeypatch.setattr(files, limit, value)
    pack(folder, form)
    with pytest.raises(FedwardError, match="past the limit for a set"):
        read(folder)


@pytest.mark.real_data
@pytest.mark.slow
def test_the_published_sets_have_their_published_counts(real_data, tmp_path):
    loaded = load(tmp_path, "challenge-2012", path=real_data / "challenge-2012")
    counts = loaded.stays.groupby(loaded.stays["split"] == "test")["died"].agg(["size", "sum"])
    assert counts.to_numpy().tolist() == [[4000, 554], [4000, 568]]
    assert loaded.stays["@ICUType"].nunique() == 4
    assert np.nanmax(loaded.stays["ph_max"]) <= 8
