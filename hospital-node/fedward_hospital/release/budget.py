"""A hospital's own account of the privacy that it has spent.

Opacus's Rényi accountant gives the cost of noised steps. Costs at each order simply add up.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from opacus.accountants.analysis import rdp
from opacus.accountants.utils import get_noise_multiplier
from sqlalchemy import ColumnElement, Engine, insert, select

from fedward.arrays import Floats, Tensors
from fedward.errors import FedwardError
from fedward.payload import Payload
from fedward.protocol.tasks import Spent, Update
from fedward.spec.run import DELTA, Privacy
from fedward_db.shard.tables import charges
from fedward_hospital.node.site import Site
from fedward_hospital.node.work import Work
from fedward_hospital.release import Release
from fedward_hospital.release.policy import Budget, Policy, read_policy

ORDERS = [1.1, 1.25, 1.5, 1.75, 2.5, 3.5, 4.5, *range(2, 20), *range(20, 64, 4), 96, 128, 256, 512]
ORDERS.sort()
EDGE_WARNING = "Optimal order is the"
"""Opacus says this when more orders could give a smaller epsilon. The one that it gives holds."""


class Cost(NamedTuple):
    """Of one round."""

    noise_multiplier: float
    sample_rate: float
    steps: int


@lru_cache(maxsize=64)
def round_cost(privacy: Privacy) -> Cost:
    """With the least noise that keeps all the planned rounds within epsilon. No data is needed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", EDGE_WARNING)
        noise = get_noise_multiplier(
            target_epsilon=privacy.epsilon,
            target_delta=privacy.delta,
            sample_rate=privacy.sample_rate,
            steps=privacy.steps * (privacy.rounds or 1),
            epsilon_tolerance=privacy.epsilon / 200,
            alphas=ORDERS,
        )
    return Cost(float(noise), privacy.sample_rate, privacy.steps)


def epsilon(costs: Iterable[Cost], delta: float) -> float:
    """What some rounds cost together."""
    rounds = Counter(costs)
    if not rounds:
        return 0.0
    total = sum(count * _divergences(cost) for cost, count in rounds.items())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", EDGE_WARNING)
        return max(float(rdp.get_privacy_spent(orders=ORDERS, rdp=total, delta=delta)[0]), 0.0)


@lru_cache(maxsize=1024)
def _divergences(cost: Cost) -> Floats:
    found: Floats = rdp.compute_rdp(
        q=cost.sample_rate, noise_multiplier=cost.noise_multiplier, steps=cost.steps, orders=ORDERS
    )
    return found


OWN_DATA = charges.c.simulated.is_(False)
"""One account covers all of it, since the same patients can be loaded under any name."""


@dataclass(frozen=True)
class Statement:
    """The epsilon that some private rounds have spent, and the site's limit."""

    epsilon: float
    delta: float
    rounds: int
    limit: float | None


def statement(site: Site) -> Statement:
    """What the site's own data has spent."""
    limit = read_policy(site.settings.policy).privacy_budget
    past = costs(site.engine, OWN_DATA)
    delta = limit.delta if limit else DELTA
    return Statement(epsilon(past, delta), delta, len(past), limit.epsilon if limit else None)


@dataclass(frozen=True)
class Noised(Release[Update]):
    """An update of private training, which leaves once its cost is on the account."""

    work: Work
    privacy: Privacy
    train: Callable[[float], Tensors]
    """Given the run's noise multiplier."""

    def under(self, policy: Policy) -> Update:
        """A round that is asked for again gets the same update: it tells nothing new, for free."""
        work, job, engine = self.work, self.work.job, self.work.site.engine
        if job.round < 1:
            raise FedwardError(f"there is no round {job.round} to train in")
        this_run = charges.c.run == job.key
        with engine.connect() as connection:
            query = select(charges.c.tensors).where(this_run, charges.c.round == job.round)
            earlier = connection.execute(query).first()
        if earlier and earlier.tensors is None:
            raise FedwardError(f"it has already spent the privacy of round {job.round}")

        if earlier:
            update = Payload.from_bytes(earlier.tensors).arrays
        else:
            cost = round_cost(self.privacy)
            if policy.privacy_budget:
                rounds_left = (self.privacy.rounds or 1) - job.round + 1
                _check_limit(engine, policy.privacy_budget, [cost] * rounds_left)
            update = self.train(cost.noise_multiplier)
            _charge(work, cost, update)

        account = charges.c.dataset == job.dataset if work.shard.placement.simulated else OWN_DATA
        spent = Spent(
            run=epsilon(costs(engine, this_run), self.privacy.delta),
            total=epsilon(costs(engine, account), self.privacy.delta),
        )
        return Update(arrays=update, spent=spent)


def costs(engine: Engine, which: ColumnElement[bool]) -> list[Cost]:
    """Of each round on the account that meets a condition."""
    query = select(*(charges.c[name] for name in Cost._fields)).where(which)
    with engine.connect() as connection:
        return [Cost(*row) for row in connection.execute(query)]


def _check_limit(engine: Engine, limit: Budget, coming: list[Cost]) -> None:
    """All the rounds to come must fit, or the budget would go on half a model."""
    past = costs(engine, OWN_DATA)
    then = epsilon([*past, *coming], limit.delta)
    if then > limit.epsilon:
        raise FedwardError(
            f"its policy (privacy_budget) allows an epsilon of {limit.epsilon:g} at delta "
            f"{limit.delta:g}. It has spent {epsilon(past, limit.delta):.2f}, and this run would "
            f"bring that to {then:.2f}. Ask for a smaller epsilon."
        )


def _charge(work: Work, cost: Cost, update: Tensors) -> None:
    job = work.job
    entry = insert(charges).values(
        run=job.key,
        round=job.round,
        at=datetime.now(UTC),
        dataset=job.dataset,
        simulated=work.shard.placement.simulated,
        tensors=Payload(arrays=update).to_bytes(),
        **cost._asdict(),
    )
    older = (charges.c.run == job.key) & charges.c.tensors.is_not(None)
    with work.site.engine.begin() as connection:
        connection.execute(charges.update().where(older).values(tensors=None))
        connection.execute(entry)
