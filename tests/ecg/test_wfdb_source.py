from pathlib import Path

import numpy as np
import pytest
import wfdb
from sqlalchemy import create_engine

from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward.spec.experiment import data_dir, located, read_experiment
from fedward_data.ecg import store
from fedward_data.inputs.beats import BeatInput
from fedward_data.shard.reader import Shard
from fedward_data.sources.wfdb.patients import read_patient_map
from fedward_data.splitting.staging import stage
from tests.loading.sources import distributed, query, write_record

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def records(tmp_path):
    return tmp_path / "records"


def staged(records, split="source", **options):
    source = {"kind": "wfdb", "path": records, **options}
    return stage(DatasetSpec(name="ecg", source=source, split=split), records.parent / "cache")


def patients_of(result):
    frame = query(result.path, "SELECT name, key FROM recordings JOIN patients USING (patient)")
    return dict(zip(frame.name, frame.key, strict=True))


def table(result, title):
    return next(each.rows for each in result.report.tables if each.title == title)


def test_the_report_says_what_was_left_out_and_why(records):
    write_record(records / "ward" / "good", "NNrVN", leads=["V5", "mlii"])
    write_record(records / "paced", "N///fN")
    write_record(records / "pressure", leads=["ABP"])
    write_record(records / "rhythms", "+~+")
    write_record(records / "unlabelled", annotator=None)
    (records / "._paced.hea").write_bytes(b"\0\5\26\7")
    result = staged(records)
    assert {which: reason for reason, _, which in table(result, "Records left out")} == {
        "paced": "over 10% of its beats are paced (`max_paced`)",
        "pressure": "it has no ECG lead among its signals (ABP)",
        "rhythms": "it has no beat labels (its .atr file marks no beat)",
        "unlabelled": "it has no beat labels (no .atr file)",
    }
    assert table(result, "Leads used") == [["mlii, V5 at 250 Hz", 1, "ward/good"]]
    assert ["VEB", 2, "r 1, V 1"] in table(result, "Beats")
    assert "paced" in patients_of(staged(records, max_paced=1))


def test_a_records_file_says_which_records_count(records):
    for name in ("a", "excerpts/a", "more/b"):
        write_record(records / name)
    (records / "RECORDS").write_text("a\r\nmore/\r\ngone\r\n")
    result = staged(records)
    assert list(patients_of(result)) == ["a", "more/b"]
    assert [row[2] for row in table(result, "Records left out")] == ["excerpts/a", "gone"]


def test_a_folder_that_is_linked_twice_is_read_once(records):
    write_record(records / "1.0" / "a")
    (records / "latest").symlink_to("1.0")
    (records / "1.0" / "up").symlink_to("..")
    assert list(patients_of(staged(records))) == ["1.0/a"]


def test_the_annotator_is_found_or_asked_for(records):
    write_record(records / "a", annotator=None)
    with pytest.raises(FedwardError, match=r"no beat labels.*fedward predict"):
        staged(records)
    write_record(records / "a", annotator="ecg")
    assert "labels from .ecg files" in staged(records).report.lines[0]
    write_record(records / "a", annotator="qrs")
    with pytest.raises(FedwardError, match=r"`annotator`.*ecg, qrs"):
        staged(records)
    assert "labels from .qrs files" in staged(records, annotator="qrs").report.lines[0]


def test_segments_make_one_record_and_beats_beside_a_gap_are_context(records):
    for name in ("first", "second"):
        write_record(records / name, "NNN", annotator=None)
    (records / "layout.hea").write_text("layout 1 250 0\n~ 0 200/mV 16 0 0 0 0 II\n")
    (records / "whole.hea").write_text(
        "whole/4 1 250 3000\nlayout 0\nfirst 1250\n~ 500\nsecond 1250\n"
    )
    seconds = np.array([0.5, 1, 3, 4.5, 6, 8, 11.5, 20])
    samples = (seconds * 250).astype(int)
    labels = wfdb.Annotation("whole", "atr", sample_indices=samples, symbols=["N"] * len(samples))
    wfdb.write_annotations(records / "whole.atr", labels)
    result = staged(records)
    beats = query(result.path, "SELECT sample / 250.0 AS second, example FROM beats")
    assert list(beats.second) == list(seconds[:-1])
    assert list(beats.dropna().second) == [1, 3, 8]
    assert "Dropped 1 beat labels" in result.report.lines[2]
    assert "Records left out" not in [each.title for each in result.report.tables]


def test_a_truncated_record_stops_the_load_and_leaves_nothing(records):
    write_record(records / "a")
    signal = write_record(records / "b").with_suffix(".dat")
    signal.write_bytes(signal.read_bytes()[:1000])
    with pytest.raises(FedwardError, match=r'record "b" .* is truncated'):
        staged(records)
    assert not list((records.parent / "cache").iterdir())


def test_a_wrong_path_or_split_is_refused(records):
    with pytest.raises(FedwardError, match="does not exist"):
        staged(records)
    records.mkdir()
    with pytest.raises(FedwardError, match="holds no WFDB record"):
        staged(records)
    write_record(records / "100")
    with pytest.raises(FedwardError, match='Did you mean "ds3-ds4"'):
        staged(records, {"kind": "named", "name": "ds3_ds4"})
    with pytest.raises(FedwardError, match="43 are missing"):
        staged(records, {"kind": "named", "name": "ds3-ds4"})


def test_records_of_one_patient_are_joined(records):
    for name, comment in {"201": "68 M", "202": "68 M", "x": "patient 3", "y": "patient 3"}.items():
        write_record(records / name, comments=[comment])
    assert list(patients_of(staged(records)).values()) == ["201", "201", "patient 3", "patient 3"]
    (records / "who.csv").write_text("record,patient\n201,a\n202,b\nx,b\ny,c\n")
    assert list(patients_of(staged(records, patients=records / "who.csv")).values()) == list("abbc")


@pytest.mark.parametrize(
    "text",
    [
        "007,Ann B\nward/r2,Ann B\nr3,9\n",
        "\ufeffOur patients\r\n\r\nPatient ID;Age;Record\r\n"
        'Ann B;5;7\r\n;;\r\nann\xa0 b ;5;R2.hea\r\n9;6;"r3"',
        '007 "Ann B"\nward\\r2   "Ann B"\nr3 9\nnot-here 4\n',
    ],
)
def test_a_patient_map_is_read_as_people_write_it(tmp_path, text):
    (tmp_path / "map").write_text(text, "utf-8")
    found = read_patient_map(tmp_path / "map", ["007", "ward/r2", "r3"])
    assert found == {"007": "Ann B", "ward/r2": "Ann B", "r3": "9"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,1\nb,\n", 'no patient for 1 .* "b"'), ("a,1\nb,2\na,3\n", 'line 3: record "a"')],
)
def test_a_patient_map_with_a_gap_or_a_conflict_is_refused(tmp_path, text, message):
    (tmp_path / "map").write_text(text)
    with pytest.raises(FedwardError, match=message):
        read_patient_map(tmp_path / "map", ["a", "b"])


def test_a_shard_gives_back_its_own_examples_with_the_whole_recording(records, monkeypatch):
    def ramp(signal):
        signal[:, 0], signal[100:103, 1] = np.arange(len(signal)) / 200, np.nan

    def compute(signal, rate, samples):
        assert (rate, len(samples), np.isnan(signal).sum()) == (250, 10, 3)
        return signal[samples]

    monkeypatch.setattr(store, "CHUNK", 700)
    for name in "abcd":
        write_record(records / name, leads=["II", "V1"], edit=ramp)
    dataset = DatasetSpec(name="ecg", source={"kind": "wfdb", "path": records}, partition="iid")
    _, placements = distributed(dataset, 2, records.parent)
    for name, placement in placements.items():
        engine = create_engine(f"sqlite:///{records.parent}/inboxes/{name}/ecg.bundle")
        shard = Shard(engine, 0, placement)
        expected = [[(example % 10 + 1) * 250 / 200, 2] for example in shard.examples.ids]
        assert len(expected) == 20
        np.testing.assert_allclose(BeatInput(compute, 2).extract(shard).values, expected, atol=3e-4)


def test_generated_ecg_is_seeded_labelled_and_varied(tmp_path):
    def generate(folder, seed):
        source = {"kind": "synthetic-ecg", "patients": 12, "minutes": 1, "seed": seed}
        return distributed(DatasetSpec(name="synthetic-ecg", source=source), 1, tmp_path / folder)

    examples, placements = generate("first", 0)
    assert placements == generate("again", 0)[1] != generate("other", 1)[1]
    assert placements["hospital-1"].description.synthetic
    assert set(examples.label) == {0, 1, 2}
    assert {each["sex"] for each in examples.attributes} == {"F", "M"}
    assert "unknown" not in {each["age_band"] for each in examples.attributes}


@pytest.mark.real_data
def test_the_mitbih_example_has_the_published_counts_and_hospitals(tmp_path):
    file = EXAMPLES / "ecg-mitbih.yaml"
    examples, placements = distributed(located(read_experiment(file).dataset, file), 5, tmp_path)
    ds3, ds4 = examples[examples.split != "test"], examples[examples.split == "test"]
    assert list(np.bincount(ds3.label)) == [63_786, 2_033, 5_014, 427, 4]
    assert len(ds4) == 29_359
    shares = (ds3.label > 0).groupby(ds3.hospital).mean() * 100
    assert list(shares.round(2)) == [21.53, 7.18, 4.59, 14.64, 0.66]
    assert (ds3.key.nunique(), ds4.key.nunique()) == (31, 12)
    assert not placements["hospital-1"].description.notes


@pytest.mark.real_data
def test_records_201_and_202_are_apart_only_in_the_split_that_says_so(tmp_path):
    def load(split):
        source = {"kind": "wfdb", "path": data_dir() / "mitdb"}
        return stage(DatasetSpec(name="mitbih", source=source, split=split), tmp_path)

    random, published = load("patients"), load({"kind": "named", "name": "ds1-ds2"})
    assert patients_of(random)["201"] == patients_of(random)["202"]
    assert patients_of(published)["201"] != patients_of(published)["202"]
    assert "201 and 202 are of one patient" in published.description.notes[0]
    assert list(query(published.path, "SELECT * FROM assignments").split.value_counts()) == [22, 22]
