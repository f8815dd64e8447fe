"""Admissions by discharge diagnosis. A diagnosis chooses a cohort, and is never a feature."""

from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from fedward.errors import FedwardError
from fedward_data.sources.mimic_iv.tables import Table


def diagnosed(root: Path, prefixes: list[str]) -> dict[str, set[int]]:
    """For each prefix, such as `K85` or `icd9:5770`, the admissions with a code that has it."""
    table = Table.need(root, "diagnoses_icd")
    pattern = f"^({'|'.join(prefix.rpartition(':')[2] for prefix in prefixes)})"
    frames = [pd.DataFrame({"hadm_id": [], "code": pd.array([], "str"), "version": []})]
    for block in table.blocks(["hadm_id", "icd_code", "icd_version"], []):
        codes = pc.replace_substring(
            pc.ascii_upper(table.typed(block, "icd_code", "text")), ".", ""
        )
        chosen = pc.match_substring_regex(codes, pattern)
        rows = block.filter(chosen)
        columns = {
            "hadm_id": table.typed(rows, "hadm_id", "id"),
            "code": codes.filter(chosen),
            "version": table.typed(rows, "icd_version", "id"),
        }
        frames.append(pd.DataFrame({name: each.to_pandas() for name, each in columns.items()}))
    found = pd.concat(frames).dropna()
    return {prefix: _admissions(found, prefix) for prefix in prefixes}


def _admissions(found: pd.DataFrame, prefix: str) -> set[int]:
    version, _, start = prefix.rpartition(":")
    rows = found[found["code"].str.startswith(start)]
    if version:
        rows = rows[rows["version"] == int(version.removeprefix("icd"))]
    if rows["version"].nunique() > 1:
        raise FedwardError(
            f"cohort: {start} begins codes of both ICD-9 and ICD-10, which mean different things. "
            f"Write icd9:{start} or icd10:{start}."
        )
    return set(rows["hadm_id"].astype(int))
