"""MIMIC-IV, or its demo, in PhysioNet's layout."""

from pathlib import Path

from fedward_data.drafting import USUAL_HOSPITALS, Draft, DraftRequest, Recogniser, Setting


def _fits(path: Path) -> bool:
    places = ("icustays.csv*", "icu/icustays.csv*", "*/icu/icustays.csv*")
    return any(any(path.glob(place)) for place in places)


def _draft(request: DraftRequest) -> Draft:
    return Draft(
        found="MIMIC-IV. The task is to predict death in hospital from the start of an ICU stay.",
        hospitals=Setting("hospitals", USUAL_HOSPITALS, "Patients are dealt to them at random."),
        source=[
            Setting("kind", "mimic-iv"),
            Setting("path", request.written(request.path)),
            Setting("hours", 24, "How much of each stay the model sees."),
            Setting("cohort", "all", "Or acute-pancreatitis, or a list of ICD prefixes."),
        ],
    )


RECOGNISER = Recogniser("MIMIC-IV", _fits, _draft, rank=-1)
