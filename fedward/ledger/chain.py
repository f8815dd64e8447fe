"""Verifying a ledger, one entry after another. An entry's cost does not grow with the ledger."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from fedward.errors import FedwardError
from fedward.ledger.entries import (
    ORIGIN,
    Entry,
    OfRun,
    Publication,
    RoundEnd,
    RunStart,
    Statement,
    Verdict,
    check_signature,
    introduced_key,
    sha256,
)
from fedward.link.identity import AGGREGATOR
from fedward.spec.base import validated


@dataclass
class RunState:
    """What a run's entries add up to."""

    start: RunStart
    spec_sha256: str
    rounds: int = 0
    trees: list[tuple[str, Publication]] = field(default_factory=list)
    """With their publishers, in the order of the ledger."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    revoked: list[str] = field(default_factory=list)
    published: Counter[str] = field(default_factory=Counter)
    _in_round: Counter[tuple[str, int]] = field(default_factory=Counter)

    def copy(self) -> Self:
        """A copy that later entries can be added to without changing this one."""
        containers = {k: v.copy() for k, v in vars(self).items() if isinstance(v, list | dict)}
        return replace(self, **containers)  # type: ignore[arg-type]

    @property
    def standing(self) -> list[tuple[str, Publication]]:
        """The trees of publishers who have not been revoked."""
        return [(author, tree) for author, tree in self.trees if author not in self.revoked]

    def check(self, author: str, body: OfRun) -> None:
        """Refuse an entry that breaks a rule of the run, as it stands now."""
        run = f"run {self.start.run}"
        if not isinstance(body, Publication | Verdict | RoundEnd):
            raise FedwardError(f"{run} has already begun")
        if body.run_key != self.start.run_key:
            raise FedwardError(f"it is of another {run}")
        if body.round != self.rounds + 1:
            raise FedwardError(f"it is of round {body.round}, and {run} is in {self.rounds + 1}")
        if isinstance(body, RoundEnd):
            if (body.spec_sha256, body.revoked) != (self.spec_sha256, self.revoked):
                raise FedwardError(f"it misstates the spec or the revocations of {run}")
        elif author not in self.start.publishers:
            raise FedwardError(f"{author} does not publish in {run}")
        elif author in self.revoked:
            raise FedwardError(f"{author} has been revoked in {run}")
        elif isinstance(body, Verdict):
            if author in self.verdicts and self.verdicts[author].round == body.round:
                raise FedwardError(f"{author} has already given its verdict on this round")
            if author in body.distrusts or not {*body.distrusts} <= {*self.start.publishers}:
                raise FedwardError(f"its verdict is not on the other publishers of {run}")
        elif body.id != self.published[author]:
            raise FedwardError(f"it is tree {body.id} of {author}, not {self.published[author]}")
        elif self._in_round[author, body.round] >= self.start.quota:
            raise FedwardError(f"{author} is over its quota of {self.start.quota} trees a round")

    def add(self, author: str, body: OfRun) -> None:
        """Add a checked entry, and revoke any publisher whom a majority now distrusts."""
        if isinstance(body, RoundEnd):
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
        return 2 * votes > len(self.start.publishers)


BODIES: dict[str, type[OfRun]] = {
    body.kind: body for body in (RunStart, Publication, Verdict, RoundEnd)
}

History = Callable[[int], Iterable[Entry]]
"""The verified entries of the run with this number. Of its rounds the last is enough."""


class TamperingError(FedwardError):
    """What a party was shown cannot be the ledger that the federation wrote."""


class BadEntryError(TamperingError):
    """The entry at `index` is the first that is missing, changed or against the rules."""

    def __init__(self, index: int, fault: str) -> None:
        super().__init__(f"entry {index} is bad: {fault}")
        self.index = index
        self.fault = fault


@dataclass
class Chain:
    """A verified ledger's length, last hash and keys, and the entries added to it since."""

    authority: bytes
    """The federation's certificate, as PEM."""
    length: int = 0
    head: str = ORIGIN
    keys: dict[str, str] = field(default_factory=dict)
    run_states: dict[int, RunState] = field(default_factory=dict)
    history: History = lambda run: ()
    added: list[Entry] = field(default_factory=list)

    @classmethod
    def resumed(cls, authority: bytes, keys_and_last: list[Entry], history: History) -> Self:
        """Go on after verified entries, given those that announce keys, and then the last."""
        if not keys_and_last:
            return cls(authority, history=history)
        keys = {entry.author: entry.body["key"] for entry in keys_and_last if entry.kind == "key"}
        last = keys_and_last[-1]
        return cls(authority, last.index + 1, last.hash, keys, history=history)

    def branch(self) -> Self:
        """A copy to try entries on."""
        run_states = {run: run_state.copy() for run, run_state in self.run_states.items()}
        return replace(self, keys=dict(self.keys), run_states=run_states, added=[])

    def run_state(self, run: int) -> RunState | None:
        """What a run's entries add up to, or `None` if it has not begun."""
        if run not in self.run_states:
            for entry in self.history(run):
                self._add_to_run(entry.author, validated(BODIES[entry.kind], entry.body))
        return self.run_states.get(run)

    def append(self, *statements: Statement) -> None:
        """Make statements the next entries: all of them or, if one breaks a rule, none."""
        trial = self.branch() if len(statements) > 1 else self
        for statement in statements:
            trial._admit(Entry.of(statement, trial.length, trial.head))
        if trial is not self:
            vars(self).update(vars(trial), added=self.added + trial.added)

    def extend(self, entries: Iterable[Entry]) -> None:
        """Take entries that another party chained, up to the first bad one."""
        for entry in entries:
            try:
                self._check_link(entry)
                self._admit(entry)
            except FedwardError as error:
                raise BadEntryError(self.length, str(error)) from None

    def _check_link(self, entry: Entry) -> None:
        if entry.index != self.length:
            raise FedwardError(f"it is missing, and entry {entry.index} stands in its place")
        if not entry.intact:
            raise FedwardError("it has changed since it was hashed")
        if entry.previous != self.head:
            raise FedwardError("it follows another history than the entries before it")

    def _admit(self, entry: Entry) -> None:
        if entry.kind == "key":
            self.keys[entry.author] = introduced_key(entry, self.authority)
        else:
            check_signature(entry, self.keys.get(entry.author))
            self._add_to_run(entry.author, self._checked_body(entry))
        self.length, self.head = entry.index + 1, entry.hash
        self.added.append(entry)

    def _checked_body(self, entry: Entry) -> OfRun:
        if entry.kind not in BODIES:
            raise FedwardError(f"a {entry.kind} is no entry")
        body = validated(BODIES[entry.kind], entry.body, "body")
        if isinstance(body, RunStart | RoundEnd) and entry.author != AGGREGATOR:
            raise FedwardError(f"only the aggregator records a {entry.kind}")
        if isinstance(body, RoundEnd) and body.follows != entry.previous:
            raise FedwardError("the aggregator signed it after other entries than these")
        run_state = self.run_state(body.run)
        if run_state:
            run_state.check(entry.author, body)
        elif not isinstance(body, RunStart):
            raise FedwardError(f"run {body.run} has not begun")
        return body

    def _add_to_run(self, author: str, body: OfRun) -> None:
        if isinstance(body, RunStart):
            self.run_states[body.run] = RunState(body, sha256(body.spec))
        elif body.run in self.run_states:
            self.run_states[body.run].add(author, body)
