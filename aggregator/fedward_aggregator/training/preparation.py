"""Before round 1: a tabular model's inputs and the examples' weights, from summed counts."""

from collections import Counter
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats
from fedward.dataset import Description
from fedward.errors import FedwardError, unknown
from fedward.models.cards.options import Sized
from fedward.models.encoding import MAX_INPUTS, Encoding, Scaling
from fedward.models.model import ModelInfo
from fedward.protocol.messages import ALL, ModelRequest
from fedward.protocol.tasks import COUNT, SURVEY, CountRequest, ExampleCounts, Survey
from fedward.spec.run import Preparation
from fedward_aggregator.training.quantiles import quantiles
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation

TAILS = np.array([0.1, 0.02, 0.002])
"""A spread is measured inside the first of these tails that leaves more than one value."""
MIN_CATEGORY_ROWS = 3
MIN_FLAGGED_SHARE = 0.01
MAX_POSITIVES_ADDED = 100


def prepare(federation: Federation, state: State) -> State:
    """The state with a model that knows its inputs.

    A model that a run starts from keeps its inputs. Only the resampling is fitted anew.
    """
    settings, info = federation.plan.spec.prepare, state.model.info
    inherited = bool(federation.plan.spec.start_from)
    encoding = Encoding.of(info) if inherited else Encoding(cuts=_cuts(settings, info.data))
    if inherited and settings.bins and _cuts(settings, info.data) != encoding.cuts:
        raise FedwardError("`prepare.bins` cannot change the inputs of the starting model")

    surveys = _survey(federation, _encoded(info, encoding))
    rows = sum(survey.rows for survey in surveys)
    if not inherited:
        encoding = _encoding(surveys, encoding, settings)
        if info.card.method.scales_inputs:
            scaling = _scaling(federation, _encoded(info, encoding), rows)
            encoding = encoding.model_copy(update={"scaling": scaling})
    encoding = encoding.model_copy(update=_resampling(surveys, settings, info.data))
    if isinstance(info.settings, Sized):
        options = info.settings.sized(rows, encoding.width).model_dump(mode="json")
        info = info.changed(options=options)
    return replace(state, model=replace(state.model, info=_encoded(info, encoding)))


def _encoded(info: ModelInfo, encoding: Encoding) -> ModelInfo:
    return info.changed(preparation=encoding.model_dump(mode="json"))


def _cuts(settings: Preparation, data: Description) -> dict[str, list[float]]:
    numeric = [name for name, kind in data.columns.items() if kind == "numeric"]
    for name in settings.bins.keys() - numeric:
        raise FedwardError(f"prepare.bins: {unknown('numeric column', name, numeric)}")
    return {name: sorted(set(cuts)) for name, cuts in settings.bins.items()}


def _survey(federation: Federation, info: ModelInfo) -> list[Survey]:
    plan, columns = federation.plan, info.data.columns

    def read(hospital: str, survey: Survey) -> Survey:
        if columns and sorted([*survey.numeric, *survey.categories]) != sorted(columns):
            raise FedwardError("it names other columns than the data set has")
        return survey

    surveys = list(federation.ask(SURVEY, ModelRequest(info=info), plan.train_at, read).values())
    if not any(survey.rows for survey in surveys):
        if plan.spec.prepare.missing == "drop":
            raise FedwardError(
                "every training row has a missing value, so `prepare.missing: drop` leaves none. "
                "Use `keep` or `knn`."
            )
        raise FedwardError(f"there are no training patients at {', '.join(plan.train_at)}")
    return surveys


def _encoding(surveys: list[Survey], binned: Encoding, settings: Preparation) -> Encoding:
    categories = {}
    for column in surveys[0].categories:
        counts: Counter[str] = Counter()
        for survey in surveys:
            counts.update(survey.categories.get(column, {}))
        common = sorted((-n, name) for name, n in counts.items() if n >= MIN_CATEGORY_ROWS)
        categories[column] = sorted(name for _, name in common[: settings.max_categories])
    encoding = Encoding(numeric=surveys[0].numeric, categories=categories, cuts=binned.cuts)
    if not encoding.width:
        raise FedwardError("there is no numeric column, and no category is common enough to use")
    if encoding.width > MAX_INPUTS:
        raise FedwardError(
            f"the columns make {encoding.width:,} inputs, and a model takes {MAX_INPUTS:,}. "
            "Lower `prepare.max_categories`, or `ignore` some columns."
        )
    return encoding


def _scaling(federation: Federation, info: ModelInfo, rows: int) -> Scaling:
    values, present = quantiles(federation, info, np.array([0.5, *TAILS, *(1 - TAILS)]))
    columns = len(values)
    lows, highs = np.split(values[:, 1:].astype(np.float64), 2, axis=1)
    # As a normal distribution's standard deviation. A column that is all but constant gets 1.
    spreads = (highs - lows) / [-2 * NormalDist().inv_cdf(tail) for tail in TAILS]
    spreads = np.column_stack([spreads, np.ones(columns)])
    # Rows that were filled in or left out could teach the model nothing about a flag.
    gaps_kept = federation.plan.spec.prepare.missing == "keep"
    gaps = rows - present
    return Scaling(
        medians=_short(values[:, 0]),
        spreads=_short(spreads[np.arange(columns), (spreads > 1e-30).argmax(1)]),
        flagged=(gaps_kept & (present > 0) & (gaps >= MIN_FLAGGED_SHARE * rows)).tolist(),
    )


def _short(values: NDArray[np.floating]) -> list[float]:
    """With no more digits than a float32 has, since they travel with the model."""
    return [float(str(value)) for value in values.astype(np.float32)]


def _resampling(
    surveys: list[Survey], settings: Preparation, data: Description
) -> dict[str, float]:
    """One rate for all hospitals, so that they keep their differences in prevalence."""
    kept, added = 1.0, 0.0
    if settings.undersample or settings.smote:
        negatives, positives = map(sum, zip(*(each.outcomes for each in surveys), strict=True))
        if not negatives or not positives:
            raise FedwardError(
                "`undersample` and `smote` need both positive and negative training rows, and "
                + (
                    "the hospitals report none of one"
                    if data.target.has_positive
                    else "no class is positive"
                )
            )
        if settings.undersample:
            kept = min(1, settings.undersample * positives / negatives)
        if settings.smote:
            added = max(0, kept * negatives / settings.smote / positives - 1)
        if added > MAX_POSITIVES_ADDED:
            raise FedwardError(
                f"`smote` would make {added:.0f} rows from each positive one, and the limit is "
                f"{MAX_POSITIVES_ADDED}. Raise its ratio, or add `undersample`."
            )
    return {"negatives_kept": kept, "positives_added": added}


def count_examples(federation: Federation, state: State) -> State:
    """The state with each training hospital's number of examples, and their weights."""
    plan, info = federation.plan, state.model.info
    strength = float(info.options.get("class_weighting", 0))
    weighted = bool(strength or plan.spec.mitigation.reweigh)
    replies = _count(federation, state, plan.train_at, by_class=weighted)
    examples = {name: counted.examples for name, counted in replies.items()}
    if not any(examples.values()):
        raise FedwardError(f"there are no training patients at {', '.join(plan.train_at)}")
    counts: dict[str, Floats] = {}
    for counted in replies.values():
        for group, row in counted.by_group.items():
            counts[group] = counts.get(group, 0) + np.array([count or 0 for count in row], float)
    weights = example_weights(counts, strength) if weighted else {}
    return replace(state, examples=examples, weights=weights)


def count_latecomers(federation: Federation, state: State) -> State:
    """Let those who were offline when the run began train from now on."""
    present = federation.present(federation.plan.train_at)
    late = [name for name in present if name not in state.examples]
    if not late:
        return state
    replies = _count(federation, state, late, by_class=False)
    counted = {name: each.examples for name, each in replies.items()}
    return replace(state, examples=state.examples | counted)


def _count(
    federation: Federation, state: State, at: list[str], by_class: bool
) -> dict[str, ExampleCounts]:
    classes = state.model.info.data.target.width

    def read(hospital: str, counted: ExampleCounts) -> ExampleCounts:
        if any(len(counts) != classes for counts in counted.by_group.values()):
            raise FedwardError(f"it does not count {classes} classes")
        holding = federation.advertised(hospital)
        held = holding.total.examples if holding else None
        # SMOTE can raise each class to the size of the largest, and nothing adds more.
        if held is not None and counted.examples > classes * held:
            raise FedwardError(f"it counts {counted.examples:,} examples, but holds {held:,}")
        return counted

    return federation.ask(COUNT, CountRequest(info=state.model.info, by_class=by_class), at, read)


def example_weights(counts: dict[str, Floats], strength: float) -> dict[str, list[float]]:
    """Weights by group and class whose mean over the examples is 1.

    A class weighs its count to the power of `-strength`. Within it, a group weighs
    P(group) P(class) / P(group, class), which makes the two independent (Kamiran & Calders, 2012).
    """
    table = np.array(list(counts.values()))
    by_class, total = table.sum(0), table.sum()
    if not total:
        return {}
    for_class = np.maximum(by_class, 1) ** -strength
    for_class *= total / (for_class @ by_class)
    independent = np.outer(table.sum(1), by_class) / total
    for_group = np.where(table > 0, independent / np.maximum(table, 1), 1)
    by_group = dict(zip(counts, (for_group * for_class).tolist(), strict=True))
    return {ALL: for_class.tolist()} | by_group
