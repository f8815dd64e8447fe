"""The published ECG recipe in plain PyTorch, for the baselines. It is `thesis-cnn` with the
settings of examples/ecg-thesis-noniid.yaml, written the usual way."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

BATCH = 512
OVERSAMPLE = 0.5
L1 = 1e-5


def network() -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv1d(inputs, outputs, 21)
        return [convolution, nn.LeakyReLU(), nn.MaxPool1d(2), nn.BatchNorm1d(outputs)]

    dense = nn.Linear(16 * 165, 32), nn.LeakyReLU(), nn.Linear(32, 1)
    return nn.Sequential(*block(1, 8), *block(8, 16), nn.Flatten(), nn.Dropout(0.5), *dense)


def read(hospital: Path, split: str) -> tuple[Tensor, Tensor]:
    """The windows and labels that `ecg_arrays.write_arrays` cached."""
    windows, labels = (np.load(hospital / f"{split}-{part}.npy") for part in ("x", "y"))
    return torch.from_numpy(windows)[:, None], torch.from_numpy(labels)


def train(net: nn.Module, windows: Tensor, labels: Tensor) -> None:
    """One epoch."""
    rows, positives = torch.arange(len(labels)), labels.nonzero()[:, 0]
    lacking = round(OVERSAMPLE * (len(rows) - len(positives))) - len(positives)
    if lacking > 0 and len(positives):
        rows = torch.cat([rows, positives[torch.randint(len(positives), (lacking,))]])
    optimizer = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9, weight_decay=0.001)
    weights = [each for each in net.parameters() if each.ndim > 1]
    net.train()
    for batch in rows[torch.randperm(len(rows))].split(BATCH):
        log_odds = net(windows[batch])[:, 0]
        loss = nn.functional.binary_cross_entropy_with_logits(log_odds, labels[batch].float())
        optimizer.zero_grad()
        (loss + L1 * sum(each.abs().sum() for each in weights)).backward()
        optimizer.step()


@torch.inference_mode()
def confusion(net: nn.Module, windows: Tensor, labels: Tensor) -> list[int]:
    """True positives, false positives and false negatives."""
    net.eval()
    flagged = torch.cat([net(batch)[:, 0] > 0 for batch in windows.split(BATCH)])
    return [int(each.sum()) for each in (flagged & labels, flagged & ~labels, ~flagged & labels)]


def f1(confusions: list[list[int]]) -> float:
    tp, fp, fn = np.sum(confusions, axis=0)
    return float(2 * tp / (2 * tp + fp + fn))
