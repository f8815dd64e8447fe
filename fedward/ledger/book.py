"""The rules within one run: who may publish, how much, and who has been revoked."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

from fedward.errors import FedwardError
from fedward.ledger.entries import Charter, OfRun, Publication, Seal, Verdict, sha256


@dataclass
class Book:
    """What a run's entries add up to."""

    charter: Charter
    spec_sha256: str
    rounds: int = 0
    trees: list[tuple[str, Publication]] = field(default_factory=list)
    """With their publishers, in the order of the ledger."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    revoked: list[str] = field(default_factory=list)
    published: Counter[str] = field(default_factory=Counter)
    _in_round: Counter[tuple[str, int]] = field(default_factory=Counter)

    @classmethod
    def opened_by(cls, charter: Charter) -> Self:
        """The state of a run that has only its first entry."""
        return cls(charter, sha256(charter.spec))

    def copy(self) -> Self:
        """A copy that later entries can be added to without changing this one."""
        containers = {
            name: v.copy() for name, v in vars(self).items() if isinstance(v, list | dict)
        }
        return replace(self, **containers)  # type: ignore[arg-type]

    @property
    def standing(self) -> list[tuple[str, Publication]]:
        """The trees of publishers who have not been revoked."""
        return [(author, tree) for author, tree in self.trees if author not in self.revoked]

    def check(self, author: str, body: OfRun) -> None:
        """Refuse an entry that breaks a rule of the run, as it stands now."""
        run = f"run {self.charter.run}"
        if not isinstance(body, Publication | Verdict | Seal):
            raise FedwardError(f"{run} has already begun")
        if body.run_key != self.charter.run_key:
            raise FedwardError(f"it is of another {run}")
        if body.round != self.rounds + 1:
            raise FedwardError(f"it is of round {body.round}, and {run} is in {self.rounds + 1}")
        if isinstance(body, Seal):
            if (body.spec_sha256, body.revoked) != (self.spec_sha256, self.revoked):
                raise FedwardError(f"it misstates the spec or the revocations of {run}")
        elif author not in self.charter.publishers:
            raise FedwardError(f"{author} does not publish in {run}")
        elif author in self.revoked:
            raise FedwardError(f"{author} has been revoked in {run}")
        elif isinstance(body, Verdict):
            if author in self.verdicts and self.verdicts[author].round == body.round:
                raise FedwardError(f"{author} has already given its verdict on this round")
            if author in body.distrusts or not {*body.distrusts} <= {*self.charter.publishers}:
                raise FedwardError(f"its verdict is not on the other publishers of {run}")
        elif body.id != self.published[author]:
            raise FedwardError(f"it is tree {body.id} of {author}, not {self.published[author]}")
        elif self._in_round[author, body.round] >= self.charter.quota:
            raise FedwardError(f"{author} is over its quota of {self.charter.quota} trees a round")

    def add(self, author: str, body: OfRun) -> None:
        """Add a checked entry, and revoke any publisher whom a majority now distrusts."""
        if isinstance(body, Seal):
            self.rounds = body.round
        elif isinstance(body, Publication):
            self.trees.append((author, body))
            self.published[author] += 1
            self._in_round[author, body.round] += 1
        elif isinstance(body, Verdict):
            self.verdicts[author] = body
            for accused in body.distrusts:
                if accused not in self.revoked and self._has_a_majority_against(accused):
                    self.revoked.append(accused)

    def _has_a_majority_against(self, accused: str) -> bool:
        """Of all the run's publishers: silence is no vote against, nor is a revoked one's word."""
        voters = self.verdicts.keys() - self.revoked
        votes = sum(accused in self.verdicts[voter].distrusts for voter in voters)
        return 2 * votes > len(self.charter.publishers)
