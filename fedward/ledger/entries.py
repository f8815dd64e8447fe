"""What the ledger holds: statements that their authors sign, each chained to those before it."""

import hashlib
import json
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from fedward.spec.base import MAX_HOSPITALS, Name

Kind = Literal["key", "run", "tree", "verdict", "round", "head"]
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Hex = Annotated[str, Field(pattern=r"^([0-9a-f]{2}){1,128}$")]
Pem = Annotated[str, Field(max_length=10_000)]
Number = Annotated[int, Field(ge=0, lt=2**31)]
Names = Annotated[list[Name], Field(max_length=MAX_HOSPITALS)]

ORIGIN = "0" * 64
"""What the first entry has for the hash of the one before it."""


def canonical(value: Any) -> bytes:
    """The JSON that is hashed and signed: sorted keys, no spaces, ASCII."""
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def sha256(value: Any) -> str:
    """The hash of a value's canonical JSON, in hex."""
    return hashlib.sha256(canonical(value)).hexdigest()


class Record(BaseModel):
    """Immutable and strictly parsed, so that what is read is what was signed."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class Statement(Record):
    """What an author signed, before it has a place in the ledger."""

    kind: Kind
    author: Name
    body: dict[str, Any]
    signature: Hex
    """Ed25519, over the kind, the author and the body."""


class Entry(Statement):
    """A statement at its place in the ledger, chained to the entry before it by hash."""

    index: Number
    previous: Hash
    hash: Hash
    """Over all the other fields."""

    @classmethod
    def of(cls, statement: Statement, index: int, previous: str) -> Self:
        """The statement as entry `index`, after the entry whose hash is `previous`."""
        fields: dict[str, Any] = vars(statement) | {"index": index, "previous": previous}
        return cls(**fields, hash=sha256(fields))

    @property
    def intact(self) -> bool:
        """Whether its hash is still that of its fields."""
        return self.hash == sha256({name: v for name, v in vars(self).items() if name != "hash"})


ENTRIES = TypeAdapter(list[Entry])


class Body(Record):
    """The content of a statement of one kind."""

    kind: ClassVar[Kind]


class Key(Body):
    """A party's signing key, for which its certificate vouches."""

    kind = "key"

    key: Hex
    certificate: Pem
    endorsement: Hex
    """ECDSA over the name and the key, by the key of the certificate."""
    authority: Pem


class OfRun(Body):
    """The content of an entry that belongs to a run."""

    run: Number
    run_key: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    """Unlike the number, it is unique across federations."""


class RunStart(OfRun):
    """A run's first entry."""

    kind = "run"

    dataset: Name
    shards: dict[Name, str]
    spec: dict[str, Any]
    publishers: Names
    quota: Number
    """How many trees each of them may publish in a round."""


class Publication(OfRun):
    """A tree that a hospital shares: its hash, and where to fetch it."""

    kind = "tree"

    round: Number
    id: Number
    """Counts its publisher's trees in this run."""
    sha256: Hash
    location: Annotated[str, Field(max_length=200)]


class Verdict(OfRun):
    """The publishers whom a hospital distrusts. It replaces its author's earlier one."""

    kind = "verdict"

    round: Number
    distrusts: Names


class RoundEnd(OfRun):
    """The entry of a round. With it the aggregator signs all that comes before, in that order."""

    kind = "round"

    round: Number
    follows: Hash
    at: Annotated[str, Field(max_length=40)]
    spec_sha256: Hash
    trained_at: Names
    evaluated_at: Names
    model_sha256: Hash
    parts: dict[Name, str]
    revoked: Names


class LastEntry(Body):
    """The last entry in a hospital's copy. This is passed around, and is no entry itself."""

    kind = "head"

    index: Number
    hash: Hash


def tree_location(sha256: str) -> str:
    """The path at which control serves the tree with this hash."""
    return f"/v1/ledger/trees/{sha256}"
