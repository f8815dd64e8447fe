"""Which hospital holds each example. The rules are described in `fedward.spec.dataset`."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from fedward.arrays import Floats, Integers
from fedward.dataset import hospital_order
from fedward.errors import FedwardError
from fedward.spec import dataset as spec
from fedward_data.splitting.splits import TEST, TRAIN, VALIDATION
from fedward_data.splitting.staging import StagedIndex

UNPLACED = -1


@dataclass(frozen=True)
class Population:
    """What a partition goes by: the examples, and each patient's split and outcome."""

    index: StagedIndex
    splits: Integers
    strata: Integers
    """With `splits`, one entry for each patient."""
    values: list[str] = field(default_factory=list)
    """For each example, its value in the column to partition by."""

    @property
    def essential(self) -> int:
        """The split that every hospital needs: training, unless the data set only tests."""
        return TRAIN if TRAIN in self.splits else TEST


@dataclass(frozen=True)
class Allocation:
    """What a partition decides. `labels` name the hospitals after the values that they hold."""

    places: Integers
    """The hospital of each example."""
    labels: list[str] | None = None


def allocate(
    population: Population, rule: spec.Partition, count: int, rng: Generator
) -> Allocation:
    """Apply a partition's rule to so many hospitals."""
    patients, splits, strata = population.index.patients, population.splits, population.strata
    match rule:
        case spec.IidPartition():
            return Allocation(_round_robin(splits[patients], count, rng))
        case spec.ColumnPartition():
            return _by_column(population, rule, count)
        case spec.PatientPartition():
            hospital_of = _round_robin(splits, count, rng)
        case spec.DirichletPartition():
            # Label skew (Hsu et al. 2019): each outcome is shared out in proportions of its own.
            shares = rng.dirichlet(np.full(count, rule.alpha), strata.max() + 1)
            hospital_of = _share_out(population, strata, shares, rng)
        case spec.QuantityPartition():
            if rule.shares is None:
                shares = rng.dirichlet(np.full(count, rule.alpha))
            else:
                _require_one_each(len(rule.shares), "shares", count)
                shares = np.array(rule.shares) / sum(rule.shares)
            hospital_of = _share_out(population, np.zeros_like(strata), shares[None], rng)
        case spec.ExplicitPartition():
            _require_one_each(len(rule.patients), "lists of patients", count)
            hospital_of = _as_listed(population, rule.patients, rng)
        case _:
            raise NotImplementedError(rule.kind)
    return Allocation(hospital_of[patients])


def _by_column(population: Population, rule: spec.ColumnPartition, count: int) -> Allocation:
    """A hospital for each value of a column. Values are merged if there are too few hospitals."""
    names = sorted(set(population.values), key=lambda name: (hospital_order(name), name))
    if count > len(names):
        raise FedwardError(
            f'column "{rule.column}" has {len(names)} values, too few for {count} hospitals. '
            f"Choose from 1 to {len(names)} hospitals."
        )
    code_of = {name: code for code, name in enumerate(names)}
    codes = np.array([code_of[value] for value in population.values])
    hospital_of = np.arange(len(names))
    if count < len(names):
        # Largest value first, each to the hospital that has least so far.
        training = np.bincount(codes, population.splits[population.index.patients] != TEST)
        sizes = training + np.bincount(codes) / (len(codes) + 1)  # test examples only break ties
        loads = np.zeros(count)
        for code in np.argsort(-sizes, kind="stable"):
            hospital_of[code] = loads.argmin()
            loads[hospital_of[code]] += sizes[code]
    labels = [_listed([names[c] for c in np.flatnonzero(hospital_of == at)]) for at in range(count)]
    return Allocation(hospital_of[codes], labels)


def _as_listed(population: Population, lists: list[list[str]], rng: Generator) -> Integers:
    """Each patient's hospital, from its list. Those who do not train may be left to chance."""
    index = population.index
    known = index.recordings | {key: patient for patient, key in enumerate(index.keys)}
    strange = [name for names in lists for name in names if name not in known]
    if strange:
        raise FedwardError(
            f"the partition lists {_listed(strange)}, but no such patient or record was loaded. "
            "Mend the lists."
        )
    hospital_of = np.full(len(index.keys), UNPLACED)
    for hospital, names in enumerate(lists):
        for name in names:
            other = hospital_of[known[name]]
            if other not in (UNPLACED, hospital):
                raise FedwardError(
                    f'"{name}" in list {hospital + 1} of the partition is a patient who is in '
                    f"list {other + 1} too. Keep each patient, with all their records, in one list."
                )
            hospital_of[known[name]] = hospital
    rest = hospital_of == UNPLACED
    left_out = [index.keys[p] for p in np.flatnonzero(rest & (population.splits == TRAIN))]
    if left_out:
        raise FedwardError(
            f"the partition leaves out training patients: {_listed(left_out)}. Add each to a list."
        )
    hospital_of[rest] = _round_robin(population.splits[rest], len(lists), rng)
    return hospital_of


def _round_robin(splits: Integers, count: int, rng: Generator) -> Integers:
    """A hospital for each entry: shuffle, then assign in turn, one split after the other."""
    order = rng.permutation(len(splits))
    order = order[np.argsort(splits[order], kind="stable")]
    places = np.empty_like(splits)
    places[order] = np.arange(len(order)) % count
    return places


def _share_out(
    population: Population, groups: Integers, shares: Floats, rng: Generator
) -> Integers:
    """Each patient's hospital. Each gets its share of each group, the same in every split."""
    count = shares.shape[1]
    hospital_of = np.full(len(groups), UNPLACED)
    for group, bounds in enumerate(np.cumsum(shares, axis=1)[:, :-1]):
        for split in (TRAIN, VALIDATION, TEST):
            members = np.flatnonzero((groups == group) & (population.splits == split))
            patients = rng.permutation(members)
            quantiles = (np.arange(len(patients)) + 0.5) / len(patients)
            hospital_of[patients] = np.searchsorted(bounds, quantiles)
    essential = np.flatnonzero(population.splits == population.essential)
    for empty in np.setdiff1d(np.arange(count), hospital_of[essential]):
        largest = np.bincount(hospital_of[essential]).argmax()
        hospital_of[rng.choice(essential[hospital_of[essential] == largest])] = empty
    return hospital_of


def _require_one_each(given: int, what: str, count: int) -> None:
    if given != count:
        raise FedwardError(
            f"the partition has {given} {what}, for {count} hospitals. Use {given} hospitals, "
            "or another partition."
        )


def _listed(names: list[str], most: int = 6) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
