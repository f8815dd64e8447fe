"""Reading an experiment file."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field

from fedward.errors import FedwardError
from fedward.spec.base import MAX_HOSPITALS, Spec, validated
from fedward.spec.dataset import DatasetSpec
from fedward.spec.run import RunSpec
from fedward.spec.study import StudySpec

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_NODES = 200_000


class Experiment(Spec):
    """A whole experiment file."""

    hospitals: Annotated[int, Field(ge=1, le=MAX_HOSPITALS)] | None = None
    """By default as many as the partition names, else all that run (five in a simulation)."""
    dataset: DatasetSpec
    run: RunSpec = RunSpec()
    study: StudySpec | None = None


def data_dir() -> Path:
    """`FEDWARD_DATA_DIR`, or else `data` in the working folder."""
    return Path(os.environ.get("FEDWARD_DATA_DIR") or "data").expanduser().absolute()


def locate(path: Path, beside: Path) -> Path:
    """Find a path of an experiment file: beside that file, then in the data folder."""
    places = dict.fromkeys(folder / path.expanduser() for folder in (beside, data_dir()))
    for place in places:
        if place.exists():
            return place.resolve()
    raise FedwardError(
        f'"{path}" was not found (looked for {" and ".join(map(str, places))}). Mend the path, '
        "set FEDWARD_DATA_DIR, or download a public data set with `fedward data fetch`."
    )


def read_experiment(file: Path) -> Experiment:
    """The validated file, with its paths as written."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise FedwardError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        text = file.read_bytes()
        _check_size(text)
        data = yaml.load(text, _Loader)
        if not isinstance(data, dict):
            raise FedwardError("it should hold keys such as `dataset:` and `run:`")
        given = {key: value for key, value in data.items() if value is not None}
        # An empty `study:` asks for the default study.
        return validated(Experiment, ({"study": {}} if "study" in data else {}) | given)
    except OSError as error:
        raise FedwardError(f"cannot read {file}: {error.strerror}") from None
    except (FedwardError, yaml.YAMLError, ValueError) as error:
        raise FedwardError(f"{file} is not a valid experiment file:\n{error}") from None


def located(dataset: DatasetSpec, file: Path) -> DatasetSpec:
    """The data set of an experiment file, with its source found on this machine."""
    source = dataset.source.located(partial(locate, beside=file.absolute().parent))
    return dataset.model_copy(update={"source": source})


class _Loader(yaml.SafeLoader):
    """Refuses what YAML would silently resolve: a repeated key keeps only its last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise FedwardError(f'line {key.start_mark.line + 1}: "{key.value}" is repeated')
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _as_typed(loader: _Loader, node: yaml.ScalarNode) -> Any:
    """`positive: [yes]` and record `007` mean the text. Pydantic converts where a type asks."""
    if node.value.lower() in ("true", "false"):
        return node.value.lower() == "true"
    return int(node.value) if re.fullmatch(r"-?(0|[1-9]\d*)", node.value) else node.value


_Loader.add_constructor("tag:yaml.org,2002:bool", _as_typed)
_Loader.add_constructor("tag:yaml.org,2002:int", _as_typed)


def _check_size(text: bytes) -> None:
    """Bound nesting, and the number of values once aliases are expanded, before building any."""
    nodes = 0
    opened: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            anchored[event.anchor] = MAX_NODES  # an alias inside its own anchor has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, first = opened.pop()
            anchored[anchor] = nodes - first
        nodes += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise FedwardError(f"it nests deeper than the limit of {MAX_DEPTH} levels")
        if nodes > MAX_NODES:
            raise FedwardError(f"it holds more than the limit of {MAX_NODES:,} values")
