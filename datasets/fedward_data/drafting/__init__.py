"""Writing an experiment file for data that Fedward has only looked at."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from textwrap import wrap
from typing import Any

import yaml

from fedward.errors import FedwardError
from fedward.spec.base import validated
from fedward.spec.dataset import DatasetSpec
from fedward.spec.experiment import locate
from fedward.system.discovery import collect
from fedward.system.service import one_line

USUAL_HOSPITALS = 5
WIDTH = 100
STUDY = (
    "Does training together help? This compares it with each hospital alone and with all the data "
    "in one place, and writes a report. Remove it to train only the federated model."
)


@dataclass(frozen=True)
class DraftRequest:
    """What `fedward init` was given."""

    path: Path
    label: str | None
    positive: list[str]
    folder: Path
    """Where the experiment file goes."""

    def written(self, path: Path) -> str:
        """Relative if it lies under the file's folder, so that the two can move together."""
        inside = path.is_relative_to(self.folder)
        return (path.relative_to(self.folder) if inside else path).as_posix()


@dataclass(frozen=True)
class Setting:
    """One key of the file, with its value and the comment above it."""

    key: str
    value: Any
    why: str = ""
    in_force: bool = True
    """Otherwise it is a suggestion, behind a `#`."""

    def __str__(self) -> str:
        flow = yaml.safe_dump(
            {self.key: self.value},
            default_flow_style=True,
            allow_unicode=True,
            sort_keys=False,
            width=sys.maxsize,
        )
        return flow.strip()[1:-1]

    def lines(self, depth: int) -> Iterator[str]:
        """Its comment and its YAML, indented by `depth` levels."""
        indent = "  " * depth
        yield from _comment(self.why, indent)
        line = f"{indent}{'' if self.in_force else '# '}{self}"
        if len(line) > WIDTH and isinstance(self.value, dict) and self.in_force:
            yield f"{indent}{self.key}:"
            yield from (f"{indent}  {Setting(*item)}" for item in self.value.items())
        else:
            yield line


@dataclass
class Draft:
    """What a recogniser proposes for some data."""

    found: str
    """What the data is, in a sentence."""
    source: list[Setting]
    hospitals: Setting | None = None
    dataset: list[Setting] = field(default_factory=list)
    """Its split and partition."""

    def choices(self) -> list[str]:
        """Each setting in force that has a reason, with that reason."""
        settings = (*self.source, *self.dataset, *filter(None, [self.hospitals]))
        return [f"{each}  ({each.why})" for each in settings if each.why and each.in_force]

    def text(self, name: str, file: str) -> str:
        """The YAML of an experiment file called `file`, whose data set is called `name`."""
        lines = [
            *_comment(self.found),
            *_comment(f"Run it with: fedward simulate {quote(file)}"),
            "",
            *(self.hospitals.lines(0) if self.hospitals else ()),
            "dataset:",
            *Setting("name", name).lines(1),
            "  source:",
            *(line for setting in self.source for line in setting.lines(2)),
            *(line for setting in self.dataset for line in setting.lines(1)),
            "",
            "run:",
            "  # The model and the number of rounds default to what suits this kind of data.",
            "  seed: 0",
            "",
            *_comment(STUDY),
            "study:",
            "  arms: [alone, federated, pooled]",
        ]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Recogniser:
    """One kind of data: how to tell whether a path holds it, and how to draft its experiment."""

    what: str
    fits: Callable[[Path], bool]
    draft: Callable[[DraftRequest], Draft]
    rank: int = 0
    """Lower is tried first. A folder of any kind may also hold a table."""
    takes_label: bool = False


def hospitals_for(patients: int, each: int) -> Setting:
    """The usual number, or as many as can have `each` patients."""
    count = max(1, min(USUAL_HOSPITALS, patients // each))
    return Setting("hospitals", count, "Patients are dealt at random to simulated hospitals.")


def as_dataset(source: Iterable[Setting], dataset: Iterable[Setting] = ()) -> DatasetSpec:
    """The data set as it would be read from a file. Of two settings of one key, the last holds."""
    given = {"name": "draft", "source": _in_force(source), **_in_force(dataset)}
    return validated(DatasetSpec, given)


def _in_force(settings: Iterable[Setting]) -> dict[str, Any]:
    return {each.key: each.value for each in settings if each.in_force}


def _comment(text: str, indent: str = "") -> list[str]:
    lines = wrap(re.sub(" +", " ", one_line(text)), WIDTH - len(indent) - 2, break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]


def write_experiment(path: Path, label: str | None, positive: list[str], out: Path) -> Draft:
    """Write an experiment file for the data at `path` to `out`, and return its draft."""
    if out.exists() or out.is_symlink():
        raise FedwardError(f"{out} exists, and is left as it is. Choose another name with --out.")
    if not out.parent.is_dir():
        raise FedwardError(f"there is no folder {out.parent}. Make it, or choose another --out.")
    path = locate(path, Path.cwd())
    recognisers: list[Recogniser] = collect("fedward_data.drafting.recognisers", "RECOGNISER")
    ranked = sorted(recognisers, key=lambda each: each.rank)
    recogniser = next((each for each in ranked if each.fits(path)), None)
    if recogniser is None:
        known = "; ".join(each.what for each in recognisers)
        raise FedwardError(f"{path} holds nothing that Fedward knows: {known}.")
    if not recogniser.takes_label and (label or positive):
        raise FedwardError(
            f"{path} holds {recogniser.what}, whose label is fixed. Leave out --label and "
            "--positive."
        )
    draft = recogniser.draft(DraftRequest(path, label, positive, out.resolve().parent))
    stem = path.name if path.is_dir() else path.name.partition(".")[0]
    name = re.sub(r"[^a-z0-9_.]+", "-", stem.lower()).strip("-_.")[:63] or "data"
    with out.open("x", encoding="utf-8") as file:
        file.write(draft.text(name, out.name))
    return draft
