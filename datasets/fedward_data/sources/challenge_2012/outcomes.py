"""Who died in hospital. The file's other columns tell the outcome too, so none of them is read."""

from pathlib import Path

from fedward.errors import FedwardError
from fedward_data.sources.table.files import read_sheet
from fedward_data.sources.table.sheet import matches

RECORD, DEATH = "RecordID", "In-hospital_death"
DIED = {"0": False, "1": True, "": None, "-1": None, "NA": None}


def read_outcomes(path: Path) -> dict[int, bool | None]:
    """By record, and `None` where the outcome is missing."""
    sheet = read_sheet(path, expected=RECORD)

    def cells(name: str, pattern: str, wanted: str) -> list[str]:
        column = sheet.find(name)
        if column is None:
            raise FedwardError(f"{path} has no column {name}. Use the challenge's own file.")
        if (strange := ~matches(column.values, rf"^({pattern})(\.0)?$")).any():
            raise FedwardError(f"{path}: {name} is {sheet.example(column, strange)}, not {wanted}.")
        return [str(text).removesuffix(".0") for text in column.texts()]

    records = cells(RECORD, r"\d{1,15}", "a record's number")
    deaths = cells(DEATH, "|".join(DIED), "0 or 1")
    outcomes: dict[int, bool | None] = {}
    for record, death in zip(records, deaths, strict=True):
        if outcomes.setdefault(int(record), DIED[death]) != DIED[death]:
            raise FedwardError(f"{path} gives record {record} two outcomes. Keep the right one.")
    return outcomes
