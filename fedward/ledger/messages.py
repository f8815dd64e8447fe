"""What is said about the ledger: to a hospital, by a hospital, and over REST."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field

from fedward.errors import FedwardError
from fedward.ledger.entries import (
    Entry,
    Hash,
    LastEntry,
    Number,
    Record,
    Signer,
    Statement,
    check_signature,
    introduced_key,
)
from fedward.link.identity import AGGREGATOR


class Head(Record):
    """The last entry of a hospital's copy, signed. It shows who was given another history."""

    entry: Entry
    sighting: Statement
    introduction: Statement

    @classmethod
    def signed(cls, entry: Entry, signer: Signer) -> Self:
        """The signer's statement that this entry is the last of its copy."""
        sighting = signer.sign(LastEntry(index=entry.index, hash=entry.hash))
        return cls(entry=entry, sighting=sighting, introduction=signer.introduction)

    @property
    def hospital(self) -> str:
        """The name of its signer."""
        return self.introduction.author

    def check(self, authority: bytes, keys: dict[str, str]) -> None:
        """Refuse a head that proves nothing.

        The aggregator's signature must be on it too, or one hospital could cry fork with a head
        of its own making and stop all the others.
        """
        entry, sighting = self.entry, self.sighting
        check_signature(sighting, introduced_key(self.introduction, authority))
        check_signature(entry, keys.get(AGGREGATOR))
        if (
            (sighting.kind, sighting.author) != ("head", self.hospital)
            or sighting.body != {"index": entry.index, "hash": entry.hash}
            or (entry.kind, entry.body.get("follows")) != ("round", entry.previous)
            or not entry.intact
        ):
            raise FedwardError("it is not a round that the hospital has signed for")

    def objection(self, length: int) -> str:
        """What it proves of a ledger of this length that lacks its entry."""
        index = self.entry.index
        if index < length:
            return f"the ledger has forked: {self.hospital} holds another entry {index}"
        return (
            f"the ledger has been cut: it has {length} entries, but {self.hospital} has signed for "
            f"entry {index}"
        )


class LedgerUpdate(BaseModel):
    """From the aggregator to a hospital."""

    length: Number
    head: Hash
    """Of the whole ledger, of which `entries` may be a part."""
    entries: list[Entry] = []
    heads: list[Head] = []
    """Of other hospitals."""


class CopyStatus(BaseModel):
    """A hospital's answer."""

    head: Head | None
    alarm: Annotated[str, Field(max_length=1000)] | None
    """The tampering that it has found."""

    @property
    def length(self) -> int:
        """The number of entries in its copy."""
        return self.head.entry.index + 1 if self.head else 0


class Signed(BaseModel):
    """What a hospital wants entered, with its key in case the ledger lacks that."""

    introduction: Statement
    statements: list[Statement]


class Copy(BaseModel):
    """A hospital's copy, as it last reported it."""

    hospital: str
    entries: int
    hash: str | None
    agrees: bool
    """Whether its last entry is in control's ledger."""
    alarm: str | None
    heard_at: datetime


class LedgerStatus(BaseModel):
    """The length and last hash of control's ledger, and how each hospital's copy compares."""

    ok: bool
    """No hospital has raised an alarm, and each one's copy agrees."""
    entries: int
    hash: str | None
    copies: list[Copy]
