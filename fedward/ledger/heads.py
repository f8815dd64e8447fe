"""Signed heads, by which hospitals find out that they were shown different histories."""

from typing import Self

from fedward.errors import FedwardError
from fedward.ledger.chain import TamperingError
from fedward.ledger.entries import Entry, Record, Sighting, Statement
from fedward.ledger.signing import Signer, check_signature, introduced_key
from fedward.link.identity import AGGREGATOR


class Head(Record):
    """The last entry of a hospital's copy, and its word for that."""

    entry: Entry
    sighting: Statement
    introduction: Statement

    @classmethod
    def signed(cls, entry: Entry, signer: Signer) -> Self:
        """The signer's statement that this entry is the last of its copy."""
        sighting = signer.sign(Sighting(index=entry.index, hash=entry.hash))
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

    def compare(self, held: bool, length: int) -> None:
        """Raise unless a ledger of this length has the head's entry, which `held` says."""
        if held:
            return
        index = self.entry.index
        if index >= length:
            raise TamperingError(
                f"the ledger has been cut: it has {length} entries, but {self.hospital} has "
                f"signed for entry {index}"
            )
        raise TamperingError(f"the ledger has forked: {self.hospital} holds another entry {index}")
