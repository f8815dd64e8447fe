"""What the ledger holds: statements that their authors sign, each chained to those before it.

Signing keys are Ed25519, and the federation's certificates vouch for them.
"""

import hashlib
import json
from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from fedward.errors import FedwardError
from fedward.link.identity import Identity, name_in
from fedward.spec.base import MAX_HOSPITALS, Name, validated

Kind = Literal["key", "run", "tree", "verdict", "round", "head"]
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Hex = Annotated[str, Field(pattern=r"^([0-9a-f]{2}){1,128}$")]
Pem = Annotated[str, Field(max_length=10_000)]
Number = Annotated[int, Field(ge=0, lt=2**31)]
Names = Annotated[list[Name], Field(max_length=MAX_HOSPITALS)]

ORIGIN = "0" * 64
"""What the first entry has for the hash of the one before it."""
CONTEXT = b"fedward ledger\n"
"""Comes first in all that is signed, so that no signature is of use elsewhere."""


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


class Signer:
    """A party's key is derived from its certificate's, so there is no second secret to keep."""

    def __init__(self, identity: Identity) -> None:
        self.identity = identity
        self.name = identity.name
        secret = identity.private_key.private_numbers().private_value.to_bytes(66)
        self._key = Ed25519PrivateKey.from_private_bytes(
            HKDF(SHA256(), 32, None, CONTEXT).derive(secret)
        )
        self.public_key = self._key.public_key().public_bytes_raw().hex()

    def sign(self, body: Body) -> Statement:
        """The body as a statement by this party."""
        fields = dict(vars(body))
        signature = self._key.sign(_message(body.kind, self.name, fields)).hex()
        return Statement(kind=body.kind, author=self.name, body=fields, signature=signature)

    @cached_property
    def introduction(self) -> Statement:
        """The statement that announces this party's key."""
        identity, claim = self.identity, _message(self.name, self.public_key)
        key = Key(
            key=self.public_key,
            certificate=identity.cert.decode(),
            endorsement=identity.private_key.sign(claim, ec.ECDSA(SHA256())).hex(),
            authority=identity.ca.decode(),
        )
        return self.sign(key)


def check_signature(statement: Statement, key: str | None) -> None:
    """Refuse a statement that was not signed with this public key, or has none."""
    if key is None:
        raise FedwardError(f"{statement.author} has announced no key")
    message = _message(statement.kind, statement.author, statement.body)
    if not is_signed(message, statement.signature, key):
        raise FedwardError(f"its signature is not that of {statement.author}")


# A hospital meets a round's entries while they are pending, and again once they are stored.
@lru_cache(maxsize=2048)
def is_signed(message: bytes, signature: str, key: str) -> bool:
    """Whether the signature, in hex, is that of this message by this Ed25519 key."""
    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        public.verify(bytes.fromhex(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True


def introduced_key(statement: Statement, authority: bytes) -> str:
    """The key that a statement announces, if the authority's certificate vouches for it."""
    body = validated(Key, statement.body, "body")
    _check_vouched_for(body, statement.author, authority)
    check_signature(statement, body.key)
    return body.key


@lru_cache(maxsize=2 * MAX_HOSPITALS)
def _check_vouched_for(body: Key, author: str, authority: bytes) -> None:
    pem = body.certificate.encode()
    try:
        certificate = x509.load_pem_x509_certificate(pem)
        certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(authority))
    except (InvalidSignature, UnsupportedAlgorithm, ValueError, TypeError):
        raise FedwardError("its certificate is not from this federation's authority") from None
    vouching = certificate.public_key()
    if name_in(pem) != author or not isinstance(vouching, ec.EllipticCurvePublicKey):
        raise FedwardError(f"its certificate is not that of {author}")
    try:
        endorsement = bytes.fromhex(body.endorsement)
        vouching.verify(endorsement, _message(author, body.key), ec.ECDSA(SHA256()))
    except InvalidSignature:
        raise FedwardError(f"the certificate of {author} does not vouch for this key") from None


def _message(*parts: object) -> bytes:
    return CONTEXT + canonical(parts)
