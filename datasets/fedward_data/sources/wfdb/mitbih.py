"""What is particular to the MIT-BIH Arrhythmia Database: its published splits, and one patient."""

from collections.abc import Collection
from pathlib import PurePosixPath

from fedward.errors import FedwardError, unknown
from fedward_data.shard.writer import GivenSplit

SAME_PATIENT = ("201", "202")

# de Chazal et al. 2004
DS1 = "101 106 108 109 112 114 115 116 118 119 122 124 201 203 205 207 208 209 215 220 223 230"
DS2 = "100 103 105 111 113 117 121 123 200 202 210 212 213 214 219 221 222 228 231 232 233 234"
# Favaro 2022. DS3 is the other 32 records.
DS4 = "105 114 116 124 200 203 209 213 214 222 231 234"

RECORDS = sorted([*DS1.split(), *DS2.split()])
TEST_RECORDS = {"ds1-ds2": DS2.split(), "ds3-ds4": DS4.split()}


def named_split(name: str, records: Collection[str]) -> dict[str, GivenSplit]:
    """The side of each of a folder's records that a published split uses."""
    if name.lower() not in TEST_RECORDS:
        raise FedwardError(unknown("named split", name, TEST_RECORDS))
    paths = {PurePosixPath(record).name: record for record in records}
    missing = [record for record in RECORDS if record not in paths]
    if missing:
        raise FedwardError(
            f'split "{name}" needs {len(RECORDS)} records of MIT-BIH, and {len(missing)} are '
            f"missing or unusable, such as {missing[0]}. Get them with `fedward data fetch "
            "mitbih`, or use `split: {kind: patients}`."
        )
    test = TEST_RECORDS[name.lower()]
    return {paths[record]: "test" if record in test else "train" for record in RECORDS}
