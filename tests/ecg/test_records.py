import numpy as np
import pytest
import wfdb

from fedward.errors import FedwardError
from fedward.spec.experiment import data_dir
from fedward_data.ecg.aami import CLASSES
from fedward_data.ecg.records import rank_leads, read_beats, read_recording
from tests.loading.sources import write_record


@pytest.mark.parametrize(("rate", "label_rate"), [(128, 128), (250, 1000), (1000, 250), (360, 128)])
def test_beats_line_up_with_the_signal_at_any_rate(tmp_path, rate, label_rate):
    path = write_record(tmp_path / "r", rate=rate, label_rate=label_rate)
    recording = read_recording(path)
    assert recording.rate == rate
    assert list(read_beats(path, recording).samples) == list(np.flatnonzero(recording.signal))


def test_beats_line_up_where_a_frame_holds_several_samples(tmp_path):
    (tmp_path / "r.hea").write_text("r 1 125 500\nr.dat 16x4 200/mV 16 0 0 0 0 II\n")
    (np.arange(2000) % 400 == 0).astype("<i2").tofile(tmp_path / "r.dat")
    labels = wfdb.Annotation("r", "atr", sample_indices=np.arange(5) * 100, symbols=["N"] * 5)
    wfdb.write_annotations(tmp_path / "r.atr", labels)
    recording = read_recording(tmp_path / "r.hea")
    assert recording.rate == 500
    assert list(read_beats(tmp_path / "r", recording).samples) == [0, 400, 800, 1200, 1600]


@pytest.mark.parametrize(
    ("names", "best"),
    [
        (["V5", "MLII"], ["MLII", "V5"]),
        (["i", "ii", "iii", "avr", "v1"], ["ii", "v1"]),
        (["ECG1", "ECG2"], ["ECG1", "ECG2"]),
        (["RESP", "ECG Lead I", "ECG_II"], ["ECG_II", "ECG Lead I"]),
        (["ABP", "PLETH", "CM5"], ["CM5"]),
        (["record 800, signal 0", "EEG"], ["record 800, signal 0"]),
        (["FECG", "UC", "Fetal ECG"], []),
    ],
)
def test_leads_are_chosen_by_name_and_then_by_order(names, best):
    assert [names[index] for index in rank_leads(names, ["mV"] * len(names))[:2]] == best


def test_leads_that_are_asked_for_come_first_and_dead_ones_are_passed_over(tmp_path):
    def kill(signal):
        signal[:, 1], signal[:, 2] = np.nan, 0

    path = write_record(tmp_path / "r", leads=["I", "II", "V1", "V5", "patch"], edit=kill)
    assert read_recording(path).leads == ["I", "V5"]
    recording = read_recording(path, ["Patch"])
    assert recording.leads == ["patch", "I"]
    assert list(recording.signal.max(axis=0)) == [5, 1]


@pytest.mark.parametrize("storage", ["16", "212", "24", "516"])
def test_every_format_gives_millivolts(tmp_path, storage):
    path = write_record(tmp_path / "r", leads=["II", "V1"], units=["mV", "uV"], formats=storage)
    assert read_recording(path).signal.max(axis=0) == pytest.approx([1, 0.002])


def test_a_gain_of_zero_means_the_default(tmp_path):
    header = write_record(tmp_path / "r").with_suffix(".hea")
    header.write_text("r 1 250 3000\nr.dat 16 0 16 0 0 0 0 II\n")
    assert read_recording(header).signal.max() == 1


def test_only_beats_count_and_rare_ones_have_a_class(tmp_path):
    path = write_record(tmp_path / "r", '+N~|"B!r[xn]?/')
    beats = read_beats(path, read_recording(path))
    assert [CLASSES[label] for label in beats.labels] == ["N", "N", "VEB", "N", "Q", "Q"]


@pytest.mark.parametrize(
    ("comments", "who"),
    [
        (["69 M 1085 1629 x1", "Aldomet"], (69, "M", None)),
        (["-1 F 742 654 x1"], (None, "F", None)),
        (["age: 81", "sex: female", "Stage: 3"], (81, "F", None)),
        (["<age>: 25  <sex>: M  <diagnoses>: (none)", "patient 7"], (25, "M", "7")),
        (["Age: >89", "Sex: ?", "patient asleep"], (89, "unknown", None)),
        (["<age>: ?? <sex>: F", "24 hours"], (None, "F", None)),
    ],
)
def test_the_header_says_who_it_is(tmp_path, comments, who):
    recording = read_recording(write_record(tmp_path / "r", comments=comments))
    assert (recording.age, recording.sex, recording.patient) == who


@pytest.mark.parametrize("extension", [".hea", ".dat", ".atr"])
@pytest.mark.parametrize("kept", [0, 11, 20, None])
def test_a_truncated_or_missing_file_is_refused(tmp_path, extension, kept):
    path = write_record(tmp_path / "r")
    file = path.with_suffix(extension)
    if kept is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(FedwardError, match='record "r"'):
        read_beats(path, read_recording(path))


@pytest.mark.parametrize(
    ("line", "reason"),
    [("r 1 250 99999999999999", "longer than the limit"), ("r 1 10 3000", "sampled at 10 Hz")],
)
def test_a_record_past_the_limits_is_refused(tmp_path, line, reason):
    header = write_record(tmp_path / "r").with_suffix(".hea")
    header.write_text(f"{line}\nr.dat 16 200 16 0 0 0 0 II\n")
    with pytest.raises(FedwardError, match=reason):
        read_recording(header)


SAMPLES = {
    "03700181": (["MCL1"], 500, 300_000),
    "100_3chan": (["II", "I"], 360, 999),
    "3000003_0003": (["II", "V"], 125, 1028),
    "a103l": (["II", "V"], 250, 82_500),
    "a103l-no-len": (["II", "V"], 250, 82_500),
    "mixedsignals": (["II", "III"], 249.89, 57_600),
    "s0010_re": (["ii", "v1"], 1000, 38_400),
    "test01_00s": (["ECG 1", "ECG 2"], 500, 4000),
    "test01_00s_skew": (["ECG_1", "ECG_2"], 500, 4000),
    "v102s": (["II", "V"], 250, 75_000),
    "multi-segment/041s/041s": (["III", "I"], 500, 8000),
    "multi-segment/s25047/s25047-2704-05-04-10-44": (["II", "V"], 125, 543_240),
}


@pytest.fixture
def samples():
    """wfdb-python's sample-data."""
    return data_dir() / "wfdb-samples"


@pytest.mark.real_data
@pytest.mark.parametrize("name", SAMPLES)
def test_the_awkward_sample_records_are_read(samples, name):
    recording = read_recording(samples / name)
    assert (recording.leads, recording.rate, len(recording.signal)) == SAMPLES[name]


@pytest.mark.real_data
def test_a_fetal_record_is_refused(samples):
    with pytest.raises(FedwardError, match=r"no ECG lead among its signals \(FECG, UC\)"):
        read_recording(samples / "p10143")
