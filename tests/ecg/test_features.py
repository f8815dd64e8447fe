"""Beat features describe the heart, not the recorder."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.signal import butter, sosfilt

from fedward_data.ecg.features import BLOCK, LIMIT, WIDTH, beat_features, named_features

# (seconds from the R peak, width in seconds, height in each lead)
QRS_AND_T = [(0, 0.012, (1.2, -0.7)), (0.03, 0.012, (-0.3, 0.2)), (0.25, 0.05, (0.3, 0.15))]
WAVES = {
    "N": [(-0.17, 0.022, (0.15, 0.08)), *QRS_AND_T],
    "S": [(-0.14, 0.02, (-0.1, -0.06)), *QRS_AND_T],
    "V": [(0, 0.035, (-1.5, 1.3)), (0.24, 0.06, (0.5, -0.4))],
}
MIXED = "NNNNNNVNNNNSNNNN" * 10


def recording(beats=MIXED, rate=360):
    """Two leads of one and the same signal, whatever the rate at which it is sampled."""
    rng = np.random.default_rng(0)
    pairs = zip("N" + beats, beats, strict=False)
    gaps = [0.5 if beat != "N" else 1.1 if last == "V" else 0.8 for last, beat in pairs]
    peaks = np.cumsum(gaps * rng.normal(1, 0.02, len(beats)))
    time = np.arange(round((peaks[-1] + 1) * rate)) / rate
    signal = 0.015 * np.sin(time[:, None, None] * rng.uniform(2, 200, (2, 4))).sum(axis=2)
    for peak, beat in zip(peaks, beats, strict=True):
        near = slice(round((peak - 0.45) * rate), round((peak + 0.5) * rate))
        for delay, width, heights in WAVES[beat]:
            signal[near] += (
                np.exp(-0.5 * ((time[near, None] - peak - delay) / width) ** 2) * heights
            )
    return signal.astype(np.float32), rate, np.round(peaks * rate).astype(np.int64)


def of_kind(kind, beats=MIXED):
    return np.array(list(beats)) == kind


def assert_separates(values, high):
    assert values[high].min() > values[~high].max()


@pytest.fixture(scope="module")
def clean():
    return beat_features(*recording())


def test_early_beats_and_ventricular_shapes_stand_out():
    features = named_features(*recording())
    assert len(features) == WIDTH
    assert_separates(features["rr_to_expected"], of_kind("N"))
    assert_separates(features["p_match"], of_kind("N"))
    assert_separates(features["mismatch"], of_kind("V"))
    assert_separates(features["qrs_duration_ratio"], of_kind("V"))


@pytest.mark.parametrize("beats", ["NV" * 80, "NVV" * 60, "N" * 100 + "V" * 90 + "N" * 100])
def test_the_normal_beat_is_the_template_however_many_are_ventricular(beats):
    features = named_features(*recording(beats))
    assert_separates(features["mismatch"], of_kind("V", beats))
    assert_separates(features["qrs_mismatch"], of_kind("V", beats))


def test_a_run_of_fast_beats_is_early_to_its_end():
    beats = "N" * 150 + "S" * 60 + "N" * 150
    features = named_features(*recording(beats))
    assert_separates(features["rr_to_bridged_long"], of_kind("N", beats))


@pytest.mark.parametrize("rate", [128, 250, 257, 1000, 499.7])
def test_the_sampling_rate_hardly_matters(clean, rate):
    assert np.abs(beat_features(*recording(rate=rate)) - clean).mean() < 0.02


@pytest.mark.parametrize("gains", [(1000, 1000), (1e-6, 3), (-1, 1), (1e30, -1e-30)])
def test_gain_offset_and_polarity_do_not_matter(clean, gains):
    signal, rate, samples = recording()
    changed = beat_features((signal + 5) * np.float32(gains), rate, samples)
    assert np.abs(changed - clean).mean() < 1e-3


def test_the_order_of_leads_does_not_matter(clean):
    signal, rate, samples = recording()
    assert np.abs(beat_features(signal[:, ::-1], rate, samples) - clean).mean() < 1e-3


def test_a_detector_may_miss_the_peak_by_20_ms(clean):
    signal, rate, samples = recording()
    jitter = np.random.default_rng(1).integers(-7, 8, len(samples))
    assert np.abs(beat_features(signal, rate, samples + jitter) - clean).mean() < 0.03


@pytest.mark.parametrize("value", [np.nan, 0.0, 3.7])
def test_a_dead_lead_counts_as_no_lead(value):
    signal, rate, samples = recording()
    signal[:, 0] = value
    alone = beat_features(signal[:, 1:], rate, samples)
    assert np.abs(beat_features(signal, rate, samples) - alone).mean() < 0.02


@pytest.mark.parametrize("fault", ["gap", "noise"])
def test_the_other_lead_carries_a_stretch_where_one_fails(fault):
    signal, rate, samples = recording()
    stretch = signal[10_000:20_000, 0]
    stretch[:] = np.nan if fault == "gap" else np.random.default_rng(2).normal(0, 1, len(stretch))
    assert_separates(named_features(signal, rate, samples)["mismatch"], of_kind("V"))


def test_a_burst_of_noise_in_every_lead_makes_few_normal_beats_look_ectopic():
    signal, rate, samples = recording()
    band = butter(2, (1, 12), "bandpass", fs=rate, output="sos")
    noise = sosfilt(band, np.random.default_rng(3).normal(size=(15_000, 2)), axis=0)
    signal[15_000:30_000] += 0.15 * noise / noise.std()
    mismatch = named_features(signal, rate, samples)["mismatch"]
    noisy = (samples > 15_000) & (samples < 30_000)
    assert np.median(mismatch[noisy & of_kind("N")]) < mismatch[~noisy & of_kind("N")].max() + 0.1
    assert_separates(mismatch, of_kind("V"))


def test_a_long_recording_follows_a_change_of_posture():
    beats = MIXED * (2 * BLOCK // len(MIXED))
    signal, rate, samples = recording(beats, rate=128)
    signal[samples[len(beats) // 2] - 40 :] *= -0.5
    column = list(named_features(*recording())).index("mismatch")
    assert_separates(beat_features(signal, rate, samples)[:, column], of_kind("V", beats))


def test_the_input_is_left_alone_and_the_result_repeats():
    signal, rate, samples = recording()
    signal[500:900] = np.nan
    signal.flags.writeable = samples.flags.writeable = False
    first, second = (beat_features(signal, rate, samples) for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    signal=arrays(np.float32, st.tuples(st.integers(0, 3000), st.integers(1, 2))),
    rate=st.sampled_from([50, 120, 128, 257, 360, 2000]),
    samples=st.lists(st.integers(-5, 3100), max_size=30),
)
def test_any_input_gives_one_bounded_row_for_each_beat(signal, rate, samples):
    rows = beat_features(signal, rate, np.array(sorted(samples), np.int64))
    assert rows.shape == (len(samples), WIDTH)
    assert rows.dtype == np.float32
    assert (np.abs(rows) <= LIMIT).all()
