"""Options of the `wfdb` source: a folder of beat-annotated ECG records."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from fedward.spec.sources import PathSource


class WfdbSource(PathSource):
    """The folder of records, and which of their leads and labels are read."""

    reader = "fedward_data.sources.wfdb.reader:read"
    holds = "beats"
    path_keys = ("path", "patients")

    kind: Literal["wfdb"] = "wfdb"
    annotator: Annotated[str, Field(pattern=r"^\.?\w+$")] | None = None
    """The extension of the beat labels. By default `atr`, or else the only one in the folder."""
    leads: Annotated[list[str], Field(max_length=32)] = []
    """Signals to prefer, by name, to those that Fedward would choose."""
    patients: Path | None = None
    """A text file with a record and its patient on each line."""
    max_paced: Annotated[float, Field(ge=0, le=1)] = 0.1
    """A record is left out when a larger share of its beats is paced."""


SOURCE = WfdbSource
