"""Applying a downloaded model. Each kind of data has a module here with

predict(model: Model, request: PredictionRequest) -> Result
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.stats.histogram import edge_of
from fedward.system.discovery import resolve
from fedward.system.files import write_whole
from fedward_data.inputs import Extracted, Inputs, input_of

MAX_MODEL_BYTES = 2**30
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class PredictionRequest:
    """What to read. All but `source` are for ECG records."""

    source: Path
    detect: bool = False
    annotator: str | None = None
    leads: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    """What `fedward predict` prints and writes."""

    lines: list[str]
    """What was read and found, for a person."""
    summary: dict[str, Any]
    """The same, for `--json`."""
    files: dict[str, bytes]
    """By name."""


def read_model(path: Path) -> Model:
    """The model in a file, which must be whole: with no layers that stayed at hospitals."""
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise FedwardError(f"{path} is over 1 GiB, which no model of Fedward's is")
    try:
        model = Model.from_bytes(path.read_bytes())
    except FedwardError as error:
        raise FedwardError(
            f"{path} is not a model: {error}. Get one with `fedward download`."
        ) from None
    if model.info.personal:
        raise FedwardError(
            "this model is incomplete: each hospital trained and kept its own "
            f"{', '.join(model.info.personal)}, and the file has only their initial values. Run "
            "`fedward hospital export` at a hospital to get that hospital's whole model."
        )
    return model


def predict(model: Model, request: PredictionRequest) -> Result:
    """Apply a model to a source of the kind that it was trained on."""
    module = f"{__name__}.{model.info.data.kind}"
    if not find_spec(module):
        raise FedwardError(
            f"`predict` does not read {model.info.data.kind}, which this model takes. Load them "
            "as a data set, and use `fedward evaluate`."
        )
    result: Result = resolve(f"{module}:predict")(model, request)
    return result


def decisions(
    model: Model, examples: Extracted, attributes: Mapping[str, Any]
) -> tuple[Integers, Columns]:
    """Each example's class, as a hospital decides in a round, and the numbers behind it.

    `attributes` has, for thresholds by group, the group of all examples or of each.
    """
    info, target = model.info, model.info.data.target
    inputs = input_of(info, info.data.kind).transform(examples, info)
    edges: int | Integers = edge_of(info.threshold)
    fitted = info.group_thresholds
    if fitted:
        parts = [np.broadcast_to(attributes[a], len(inputs)) for a in fitted.attribute.split("+")]
        groups = map(", ".join, zip(*parts, strict=True))
        edges = np.array([edge_of(fitted.by_group.get(name, info.threshold)) for name in groups])
    found = probabilities(model, inputs)
    flagged = (target.score_bins(found) >= edges) & target.has_positive
    numbers: Columns = {"flagged": flagged.astype(int), "score": target.score(found).round(4)}
    numbers |= {f"p_{name}": found[:, k].round(4) for k, name in enumerate(info.data.classes)}
    return target.decide(found, flagged), numbers


def save(result: Result, folder: Path, source: Path) -> list[Path]:
    """Earlier predictions are replaced, but nothing in the source's own folder ever is."""
    paths = [folder / name for name in result.files]
    taken = [path for path in paths if path.exists()]
    if taken and folder.samefile(source.absolute().parent):
        raise FedwardError(
            f"{taken[0]} lies beside the source, and would be overwritten. Remove it, or choose "
            "another folder with --out."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for path, data in zip(paths, result.files.values(), strict=True):
        write_whole(path, data)
    return paths


def probabilities(model: Model, inputs: Inputs) -> Floats:
    """By example and class, from the predictor that the model's method names."""
    if not len(inputs):
        return np.empty((0, model.info.data.target.width))
    result: Floats = resolve(model.info.card.method.predictor)(model, inputs)
    if not np.isfinite(result).all():
        raise FedwardError("the model's outputs are not finite: its training has diverged")
    return result
