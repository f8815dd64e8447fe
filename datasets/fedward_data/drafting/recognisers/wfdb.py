"""A folder of beat-annotated WFDB records."""

from pathlib import Path

from fedward_data.drafting import Draft, DraftRequest, Recogniser, Setting, hospitals_for
from fedward_data.sources import walk


def _fits(path: Path) -> bool:
    return any(name.endswith(".hea") for _, names in walk(path) for name in names)


def _draft(request: DraftRequest) -> Draft:
    from fedward_data.sources.wfdb.reader import survey

    folder = survey(request.path, None)
    several = "If a patient has several records, list each record and its patient in a file."
    return Draft(
        found=f"{len(folder.records):,} ECG records with beat labels. The task is to find "
        "abnormal beats.",
        hospitals=hospitals_for(len(folder.records), each=3),
        source=[
            Setting("kind", "wfdb"),
            Setting("path", request.written(request.path)),
            Setting("annotator", folder.annotator, "The extension of the beat labels."),
            Setting("patients", "patients.txt", several, in_force=False),
        ],
        dataset=[
            Setting("split", {"kind": "patients", "test": 0.25}, "No patient is on both sides.")
        ],
    )


RECOGNISER = Recogniser("WFDB records", _fits, _draft)
