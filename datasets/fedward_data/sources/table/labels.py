"""The classes of a label column. They follow from the experiment file as far as they can, so
that a site with no positive row names the same ones as the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward_data.sources.table.cells import Categories, among, canonical_texts
from fedward_data.sources.table.sheet import quoted

MAX_CLASSES = 100
ANSWERS = [("0", "1"), ("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t")]
"""Each is (negative, positive), and they mean the same."""
OUTCOMES = [
    *(("negative", "positive"), ("neg", "pos"), ("-", "+"), ("-1", "1"), ("absent", "present")),
    *(("alive", "dead"), ("survived", "died"), ("alive", "died"), ("alive", "deceased")),
    *(("alive", "expired"), ("normal", "abnormal"), ("benign", "malignant"), ("control", "case")),
]
PAIRS = ANSWERS + OUTCOMES
NO, YES = map(set, zip(*ANSWERS, strict=True))


@dataclass(frozen=True)
class LabelCoding:
    """The classes that a label's values fall into. `positive` indexes `names`."""

    names: list[str]
    positive: list[int]
    of_value: Integers
    """The class of each of the column's categories."""


def classes(column: str, values: Categories, positive: Sequence[str]) -> LabelCoding:
    """Two classes if `positive` or the values tell what to find, and else one for each value."""
    found = set(values.names)
    wanted = canonical_texts(positive) or obvious_positive(values.names)
    if not wanted:
        _refuse_unless_classes(column, values)
        return LabelCoding(values.names, [], np.arange(len(found)))

    name = " or ".join(sorted(set(wanted)))
    opposites = [yes if name == no else no for no, yes in PAIRS if name in (no, yes)]
    is_positive = among(pa.array(values.names), wanted)
    for synonyms in (YES, NO):
        if name in synonyms and found <= YES | NO:
            of_value = np.isin(values.names, list(synonyms)).astype(int)
            return LabelCoding([opposites[0], name], [1], of_value)
    if not is_positive.any() and len(found) > 1:
        raise FedwardError(
            f'positive: label "{column}" has no value {quoted(positive)}. It has '
            f"{quoted(values.spellings)}."
        )
    rest = {value for value, hit in zip(values.names, is_positive, strict=True) if not hit}
    negative = next((each for each in opposites if rest <= {each}), f"not {name}")
    return LabelCoding([negative, name], [1], is_positive.astype(np.int64))


def obvious_positive(values: Sequence[str]) -> list[str]:
    """The positive value of a label such as yes and no, even if only one of them occurs."""
    found = set(values)
    fitting = [yes for no, yes in PAIRS if found <= {no, yes}]
    if fitting:
        return fitting[:1]
    return ["yes"] if found <= YES | NO else []


def _refuse_unless_classes(column: str, values: Categories) -> None:
    count, shown = len(values.names), quoted(values.spellings)
    if count <= 2:
        rarest = values.spellings[int(values.counts.argmin())]
        raise FedwardError(
            f'label "{column}" has the value{"s" * (count > 1)} {shown}. Say which outcome is to '
            f"be found, as in `positive: [{rarest}]`."
        )
    if count > MAX_CLASSES or np.median(values.counts) < 2:
        raise FedwardError(
            f'label "{column}" has {count:,} different values: {shown}. '
            f"Fedward predicts up to {MAX_CLASSES} classes, and no quantity. Choose another "
            "label, or list the values to be found under `positive`."
        )
    for pair in PAIRS:
        others = ~np.isin(values.names, pair)
        is_pair = others.sum() == count - 2
        # 0, 1 and 2 may be three classes. A lone 11 among them, or a "maybe", is a slip.
        if is_pair and (pair[1] != "1" or values.counts[others].max() == 1):
            raise FedwardError(
                f'label "{column}" has {quoted(pair)}, but also '
                f"{quoted(np.array(values.spellings)[others])}. List those under `missing` to "
                "leave their rows out, or say under `positive` which values count as positive."
            )
