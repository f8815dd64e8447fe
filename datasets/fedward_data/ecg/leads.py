"""Which of a record's signals are ECG leads, and which of those to use."""

import re
from collections.abc import Sequence

MILLIVOLTS = {"mv": 1.0, "uv": 1e-3, "µv": 1e-3, "μv": 1e-3, "v": 1e3}

# Lead II shows P waves best, and V1 tells ventricular beats from aberrant ones.
_PREFERRED = (r"mlii|ml2", r"ii|d2|dii", r"m?v1|mcl1")
_LEAD = r"(ml|d)?i{1,3}|av[rlf]|m?v\d?r?|mcl\d?|(cm|cc|cs|ml|d)\d|v?[xyz]|a[si]|es"
_ECG = r"\b(e[ck]g|lead)"
_NOT_THE_PATIENTS = r"fetal|abdom"
_UNNAMED = r"((record.*)?sig(nal)?|ch(an(nel)?)?|col)?\d*"


def rank_leads(names: Sequence[str], units: Sequence[str], wanted: Sequence[str] = ()) -> list[int]:
    """The indices of the ECG leads, best first. Leads of equal rank keep their order."""
    asked = [_plain(name) for name in wanted]

    def rank(index: int) -> int | None:
        name = _plain(names[index])
        if name in asked:
            return asked.index(name) - len(asked)
        words = names[index].lower().replace("_", " ")
        if re.search(_NOT_THE_PATIENTS, words):
            return None
        bare = re.sub(r"^(e[ck]g)?(lead)?", "", name)
        for place, pattern in enumerate((*_PREFERRED, _LEAD)):
            if re.fullmatch(pattern, bare):
                return place
        if re.search(_ECG, words):
            return len(_PREFERRED)
        if re.fullmatch(_UNNAMED, name) and units[index].lower() in MILLIVOLTS:
            return len(_PREFERRED) + 1
        return None

    ranks = {index: place for index in range(len(names)) if (place := rank(index)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
