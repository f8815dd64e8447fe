"""What noised steps cost, by Opacus's Rényi accountant. Costs at each order simply add up."""

import warnings
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from opacus.accountants.analysis import rdp
from opacus.accountants.utils import get_noise_multiplier

from fedward.arrays import Floats
from fedward.spec.privacy import Privacy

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
