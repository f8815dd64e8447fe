"""Verifying a ledger, one entry after another. An entry's cost does not grow with the ledger."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from fedward.errors import FedwardError
from fedward.ledger.book import Book
from fedward.ledger.entries import (
    ORIGIN,
    Charter,
    Entry,
    OfRun,
    Publication,
    Seal,
    Statement,
    Verdict,
)
from fedward.ledger.signing import check_signature, introduced_key
from fedward.link.identity import AGGREGATOR
from fedward.spec.base import validated

BODIES: dict[str, type[OfRun]] = {body.kind: body for body in (Charter, Publication, Verdict, Seal)}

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
    books: dict[int, Book] = field(default_factory=dict)
    history: History = lambda run: ()
    added: list[Entry] = field(default_factory=list)

    @classmethod
    def resumed(cls, authority: bytes, keys_and_last: list[Entry], history: History) -> Self:
        """Go on after verified entries, given those that announce keys, and then the last."""
        keys = {entry.author: entry.body["key"] for entry in keys_and_last if entry.kind == "key"}
        if not keys_and_last:
            return cls(authority, history=history)
        last = keys_and_last[-1]
        return cls(authority, last.index + 1, last.hash, keys, history=history)

    def branch(self) -> Self:
        """A copy to try entries on."""
        books = {run: book.copy() for run, book in self.books.items()}
        return replace(self, keys=dict(self.keys), books=books, added=[])

    def book(self, run: int) -> Book | None:
        """What a run's entries add up to, or `None` if it has not begun."""
        if run not in self.books:
            for entry in self.history(run):
                self._add_to_book(entry.author, validated(BODIES[entry.kind], entry.body))
        return self.books.get(run)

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
            self._add_to_book(entry.author, self._checked_body(entry))
        self.length, self.head = entry.index + 1, entry.hash
        self.added.append(entry)

    def _checked_body(self, entry: Entry) -> OfRun:
        if entry.kind not in BODIES:
            raise FedwardError(f"a {entry.kind} is no entry")
        body = validated(BODIES[entry.kind], entry.body, "body")
        if isinstance(body, Charter | Seal) and entry.author != AGGREGATOR:
            raise FedwardError(f"only the aggregator records a {entry.kind}")
        if isinstance(body, Seal) and body.follows != entry.previous:
            raise FedwardError("the aggregator signed it after other entries than these")
        book = self.book(body.run)
        if book:
            book.check(entry.author, body)
        elif not isinstance(body, Charter):
            raise FedwardError(f"run {body.run} has not begun")
        return body

    def _add_to_book(self, author: str, body: OfRun) -> None:
        if isinstance(body, Charter):
            self.books[body.run] = Book.opened_by(body)
        elif body.run in self.books:
            self.books[body.run].add(author, body)
