"""A ledger as a file, and its verification by someone who holds nothing else."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from pydantic import BaseModel, ValidationError

from fedward.errors import FedwardError
from fedward.ledger.chain import BadEntryError, Chain, TamperingError
from fedward.ledger.entries import Entry
from fedward.ledger.messages import Head
from fedward.spec.base import explain

MAX_BYTES = 2**30


class Export(BaseModel):
    """A page of `GET /v1/ledger` is one too, if it holds the whole ledger."""

    items: list[Any]
    """Entries. One that is malformed is a bad entry, and not a bad file."""
    total: int | None = None
    heads: list[Head] = []

    @classmethod
    def read(cls, path: Path) -> Self:
        """Parse a file, without verifying its entries."""
        if path.stat().st_size > MAX_BYTES:
            raise FedwardError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB")
        try:
            return cls.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            raise FedwardError(
                f"{path} is not a ledger ({explain(error.errors()[:1])}). Get one with `fedward "
                "ledger export`, and keep it as UTF-8."
            ) from None


@dataclass(frozen=True)
class Verified:
    """A ledger in which every entry and every signed head has been checked."""

    chain: Chain
    witnesses: list[str]
    """The hospitals whose signed heads lie on it."""

    @property
    def revocations(self) -> dict[int, list[str]]:
        """By run, the publishers who were revoked in it."""
        states = self.chain.run_states
        return {run: state.revoked for run, state in states.items() if state.revoked}

    def check_same_history(self, other: "Verified") -> None:
        """Refuse a ledger that differs in any entry that both have."""
        for mine, theirs in zip(self.chain.added, other.chain.added, strict=False):
            if mine.hash != theirs.hash:
                raise BadEntryError(
                    mine.index, "the two files have different ones, so it has forked"
                )


def verify(export: Export, authority: bytes | None = None) -> Verified:
    """Without an authority's certificate, the ledger is held to the one in its first entry."""
    chain = Chain(authority or b"")
    for item in export.items:
        try:
            entry = Entry.model_validate(item)
        except ValidationError as error:
            raise BadEntryError(chain.length, explain(error.errors()[:1])) from None
        chain.authority = chain.authority or str(entry.body.get("authority")).encode()
        chain.extend([entry])
    if export.total is not None and chain.length < export.total:
        raise BadEntryError(chain.length, f"it is missing: the file should have {export.total}")
    if chain.added and chain.added[-1].kind != "round":
        raise BadEntryError(chain.length, "it is missing: the entries end within a round")
    for head in export.heads:
        index = head.entry.index
        try:
            head.check(chain.authority, chain.keys)
        except FedwardError as error:
            raise TamperingError(f"the head of {head.hospital} is bad: {error}") from None
        if index >= chain.length or chain.added[index] != head.entry:
            raise BadEntryError(min(index, chain.length), head.objection(chain.length))
    return Verified(chain, [head.hospital for head in export.heads])


def fingerprint(authority: bytes) -> str:
    """As `openssl x509 -noout -fingerprint -sha256` prints it."""
    try:
        return x509.load_pem_x509_certificate(authority).fingerprint(SHA256()).hex(":").upper()
    except ValueError:
        raise FedwardError(
            "the authority's file is not a PEM certificate, such as ca.pem"
        ) from None
