"""What is said about the ledger: to a hospital, by a hospital, and over REST."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from fedward.ledger.entries import Entry, Hash, Number, Statement
from fedward.ledger.heads import Head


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
