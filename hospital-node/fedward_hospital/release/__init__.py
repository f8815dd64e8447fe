"""What may leave a hospital, and the record of what did.

A task returns a `Release`: its numbers, with the patients who stand behind each. Only the
dispatcher holds the site's policy, and so only it can turn a release into a reply.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward_hospital.release.policy import OPEN, Policy

Value = TypeVar("Value")
Built = TypeVar("Built")


class Release(ABC, Generic[Value]):
    """Something that is to leave. Each subclass is one shape of output, with its rule."""

    @abstractmethod
    def under(self, policy: Policy) -> Value:
        """What the policy lets leave. It raises if that is nothing."""

    def then(self, build: Callable[[Value], Built]) -> "Release[Built]":
        """What `build` makes of the value that may leave."""
        return Combined(lambda allowed: build(allowed(self)))


class Allowed(Protocol):
    """Gives what may leave of a release, without showing the policy."""

    def __call__(self, release: Release[Value], /) -> Value: ...


@dataclass(frozen=True)
class Combined(Release[Value]):
    """A value that is made from other releases, and from nothing else about patients."""

    build: Callable[[Allowed], Value]

    def under(self, policy: Policy) -> Value:
        """What `build` makes of the parts that may leave."""
        return self.build(lambda release: release.under(policy))


@dataclass(frozen=True)
class Impersonal(Release[Value]):
    """No patient stands behind it, or it is masked."""

    value: Value

    def under(self, policy: Policy) -> Value:
        """All of it."""
        return self.value


@dataclass(frozen=True)
class Aggregate(Release[Value]):
    """All of these training patients stand behind it, as behind a count or an update."""

    value: Value
    patients: Integers

    def under(self, policy: Policy) -> Value:
        """Refused if the patients are too few."""
        if policy.too_few(self.patients):
            raise FedwardError(
                f"its policy (min_patients) asks for {policy.min_patients} training patients"
            )
        return self.value


@dataclass(frozen=True)
class Dispensable(Release[Value | None]):
    """Like an `Aggregate`, but the reply can do without it."""

    value: Value
    patients: Integers

    def under(self, policy: Policy) -> Value | None:
        """`None` if the patients are too few."""
        return None if policy.too_few(self.patients) else self.value


@dataclass(frozen=True)
class Leaves(Release[Value]):
    """Trees, whose small leaves cannot be withheld afterwards."""

    grow: Callable[[int], Value]
    """Given the fewest patients that may stand behind a leaf or a threshold."""
    patients: Integers

    def under(self, policy: Policy) -> Value:
        """Grown no finer than the policy allows."""
        return self.grow(Aggregate(policy.min_patients, self.patients).under(policy))


@dataclass(frozen=True)
class PatientRows(Release[Value]):
    """Each number is of one patient."""

    value: Value

    def under(self, policy: Policy) -> Value:
        """Only of a simulated data set, whose loader already holds the rows."""
        if policy is not OPEN:
            raise FedwardError("predictions for single patients never leave a site's own data")
        return self.value
