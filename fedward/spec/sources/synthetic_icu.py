"""Options of the `synthetic-icu` source."""

from typing import Annotated, Literal

from pydantic import Field

from fedward.spec.base import MAX_HOSPITALS, Seed, Share
from fedward.spec.sources.mimic_iv import MimicOptions


class SyntheticIcuSource(MimicOptions):
    """Generated ICU stays, in MIMIC-IV's layout."""

    reader = "fedward_data.sources.synthetic_icu:read"
    synthetic = True

    kind: Literal["synthetic-icu"] = "synthetic-icu"
    hours: Annotated[int, Field(ge=1, le=48)] = 24
    patients: Annotated[int, Field(ge=1, le=50_000)] = 2000
    sites: Annotated[int, Field(ge=1, le=MAX_HOSPITALS)] = 5
    """They differ in size, case mix and instruments. Partition by the column `site`."""
    bias: Share = 0
    """The share of women's deaths that is recorded as survival."""
    seed: Seed = 0


SOURCE = SyntheticIcuSource
