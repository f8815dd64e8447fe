import numpy as np
import pytest
import torch
from scipy.signal import lfilter
from torch.nn import functional

from fedward.models.cards.thesis_cnn import ThesisCnnOptions
from fedward_data.inputs.beats import scaled_windows
from fedward_hospital.methods.neural.networks.thesis_cnn import ThesisCnn, dropped


def textbook(network, windows, margins=None):
    """`margins` collects how near each pooling and activation came to going the other way."""
    signal = windows[:, None]
    for conv, norm in ((network.conv1, network.norm1), (network.conv2, network.norm2)):
        signal = functional.conv1d(signal, conv.weight, conv.bias)
        if margins is not None:
            pairs = signal.detach().unfold(2, 2, 2)
            margins += [pairs.diff().abs().min(), pairs.amax(3).abs().min()]
        signal = functional.leaky_relu(signal)
        signal = functional.batch_norm(
            functional.max_pool1d(signal, 2),
            norm.running_mean.clone(),
            norm.running_var.clone(),
            norm.weight,
            norm.bias,
            network.training,
        )
    return network.head(functional.leaky_relu(network.hidden(signal.transpose(1, 2).flatten(1))))


def windows_without_ties(network):
    """At a tie the gradient jumps, and the processor's rounding would decide which way."""
    for _ in range(1000):
        windows, margins = torch.rand(6, 721), []
        textbook(network, windows, margins)
        if min(margins) > 1e-6:
            return windows
    pytest.fail("every draw had a tie")


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("channels", [(8, 16), (3, 5)])
def test_outputs_and_gradients_equal_the_textbook_networks(channels, training):
    torch.manual_seed(0)
    network = ThesisCnn(ThesisCnnOptions(channels=channels, dropout=0), (721,), 2).train(training)
    windows = windows_without_ties(network)
    ours, theirs = network(windows), textbook(network, windows)
    torch.testing.assert_close(ours, theirs)
    gradients = [
        torch.autograd.grad(y.square().sum(), network.parameters()) for y in (ours, theirs)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_bfloat16_changes_training_a_little_and_prediction_not_at_all():
    def outputs(bfloat16):
        torch.manual_seed(0)
        network, windows = (
            ThesisCnn(ThesisCnnOptions(bfloat16=bfloat16), (721,), 2),
            torch.rand(6, 721),
        )
        return network.eval()(windows), network.train()(windows)

    (predicted, trained), (mixed_predicted, mixed_trained) = outputs(False), outputs(True)
    assert torch.equal(predicted, mixed_predicted)
    assert 0 < (trained - mixed_trained).abs().max() < 0.05


@pytest.mark.parametrize("rate", [0.25, 0.5, 0.75])
def test_dropout_has_its_rate_in_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    result = dropped(torch.ones(20_001, 8), rate)
    assert (result == 0).float().mean(0).tolist() == pytest.approx([rate] * 8, abs=0.015)
    assert result.mean().item() == pytest.approx(1, abs=0.02)


def test_a_window_is_the_cookbook_biquad_then_min_max_scaling():
    lead = np.random.default_rng(0).normal(size=3000).astype(np.float32)
    # R. Bristow-Johnson's low-pass, at 60 Hz of 360 and Q = 0.707.
    cos, alpha = np.cos(np.pi / 3), np.sin(np.pi / 3) / np.sqrt(2)
    filtered = lfilter((1 - cos) * np.array([0.5, 1, 0.5]), [1 + alpha, -2 * cos, 1 - alpha], lead)
    window = filtered[1500 - 360 : 1500 + 361]
    (ours,) = scaled_windows(lead[:, None], 360, np.array([1500]))
    np.testing.assert_allclose(ours, (window - window.min()) / np.ptp(window), atol=1e-5)


@pytest.mark.parametrize("rate", [128, 249.89, 1000])
def test_a_window_is_the_same_at_any_rate(rate):
    def window(rate):
        beat = round(50 * rate)
        seconds = (np.arange(round(60 * rate)) - beat) / rate
        lead = np.exp(-((seconds / 0.03) ** 2)) + 0.2 * np.sin(3 * seconds)
        return scaled_windows(lead[:, None].astype(np.float32), rate, np.array([beat]))

    np.testing.assert_allclose(window(rate), window(360), atol=0.05)


@pytest.mark.parametrize("value", [0, np.nan])
def test_beats_at_the_ends_and_in_gaps_get_finite_windows(value):
    signal = np.random.default_rng(0).normal(size=(5000, 2)).astype(np.float32)
    signal[1000:4000] = value
    windows = scaled_windows(signal, 500, np.array([0, 2500, 4999]))
    assert windows.shape == (3, 721)
    assert ((windows >= 0) & (windows <= 1)).all()
