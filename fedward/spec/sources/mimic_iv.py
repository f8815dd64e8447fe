"""Options of the `mimic-iv` source: a folder in PhysioNet's layout, of version 2 or 3."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fedward.errors import unknown
from fedward.spec.sources import PathSource, Source

COHORTS = {"all": [], "acute-pancreatitis": ["icd9:5770", "icd10:K85"]}
_PREFIX = re.compile(r"(?:ICD-?(9|10):)?(\d{1,5}|[A-Z]\d[A-Z\d]{0,5}|[A-Z])\*?")


def _prefixes(cohort: Any) -> list[str]:
    """As MIMIC-IV spells codes: in capitals and without the dot."""
    name = re.sub(r"[ _]", "-", str(cohort).lower())
    if name in COHORTS:
        return COHORTS[name]
    prefixes = []
    for code in cohort if isinstance(cohort, list) else [cohort]:
        if isinstance(code, float):
            raise ValueError(
                "put a code with a dot in quotes, as in '577.0', or it loses its zeros"
            )
        match = _PREFIX.fullmatch(re.sub(r"[. ]", "", str(code).upper()))
        if not match:
            raise ValueError(
                f"{unknown('cohort', str(code), COHORTS)} Or list ICD prefixes: [K85, '577.0']."
            )
        prefixes.append(f"icd{match[1]}:{match[2]}" if match[1] else match[2])
    return prefixes


class MimicOptions(Source):
    """What is taken from tables in MIMIC-IV's layout, be they real or generated."""

    holds = "stays"

    hours: Annotated[int, Field(ge=1, le=168)] = 24
    """The window: how much of each stay the model sees."""
    cohort: Annotated[list[str], BeforeValidator(_prefixes), Field(max_length=2000)] = []
    """`all`, `acute-pancreatitis`, or ICD prefixes, of which an admission needs one."""
    sensitive_features: list[Literal["race", "insurance"]] = []
    """Groups that the model may also see."""


class MimicSource(MimicOptions, PathSource):
    """ICU stays from MIMIC-IV's own files."""

    reader = "fedward_data.sources.mimic_iv.reader:read"

    kind: Literal["mimic-iv"] = "mimic-iv"


SOURCE = MimicSource
