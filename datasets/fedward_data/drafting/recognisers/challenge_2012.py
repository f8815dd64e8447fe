"""The sets of the PhysioNet/CinC Challenge 2012."""

import re
from pathlib import Path

from fedward_data.drafting import Draft, DraftRequest, Recogniser, Setting


def _sets(path: Path) -> list[str]:
    """Those that have both records and outcomes."""
    names = [file.name.lower() for file in path.glob("*")]
    found = {each for name in names for each in re.findall(r"^set-([a-z0-9]+)", name)}
    return sorted(each for each in found if f"outcomes-{each}.txt" in names)


def _draft(request: DraftRequest) -> Draft:
    sets = _sets(request.path)
    train, test = sets[:-1] or sets, sets[1:][-1:]
    tested = "This set only tests." if test else "So a quarter of the stays is drawn for testing."
    by_icu = {"kind": "column", "column": "ICUType"}
    return Draft(
        found="The PhysioNet Challenge 2012. The task is to predict death in hospital from the "
        "first 48 hours of an ICU stay.",
        source=[
            Setting("kind", "challenge-2012"),
            Setting("path", request.written(request.path)),
            Setting("train", train),
            Setting("test", test, tested),
        ],
        dataset=[Setting("partition", by_icu, "Each type of ICU is a hospital.")],
    )


RECOGNISER = Recogniser("the Challenge 2012", lambda path: bool(_sets(path)), _draft, rank=-1)
