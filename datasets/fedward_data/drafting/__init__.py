"""Writing an experiment file for data that Fedward has only looked at."""

import re
from pathlib import Path

from fedward.errors import FedwardError
from fedward.spec.experiment import locate
from fedward.system.discovery import collect
from fedward_data.drafting.draft import Draft, DraftRequest


def write_experiment(path: Path, label: str | None, positive: list[str], out: Path) -> Draft:
    """Write an experiment file for the data at `path` to `out`, and return its draft."""
    if out.exists() or out.is_symlink():
        raise FedwardError(f"{out} exists, and is left as it is. Choose another name with --out.")
    if not out.parent.is_dir():
        raise FedwardError(f"there is no folder {out.parent}. Make it, or choose another --out.")
    found = locate(path, Path.cwd())
    draft = _recognise(DraftRequest(found, label, positive, out.resolve().parent))
    with out.open("x", encoding="utf-8") as file:
        file.write(draft.text(_dataset_name(found), out.name))
    return draft


def _recognise(request: DraftRequest) -> Draft:
    recognisers = collect("fedward_data.drafting.recognisers", "RECOGNISER")
    for recogniser in sorted(recognisers, key=lambda each: each.rank):
        if recogniser.fits(request.path):
            if not recogniser.takes_label and (request.label or request.positive):
                raise FedwardError(
                    f"{request.path} holds {recogniser.what}, whose label is fixed. Leave out "
                    "--label and --positive."
                )
            draft: Draft = recogniser.draft(request)
            return draft
    raise FedwardError(
        f"{request.path} holds nothing that Fedward knows: "
        f"{'; '.join(each.what for each in recognisers)}."
    )


def _dataset_name(path: Path) -> str:
    stem = path.name if path.is_dir() else path.name.partition(".")[0]
    return re.sub(r"[^a-z0-9_.]+", "-", stem.lower()).strip("-_.")[:63] or "data"
