"""Ed25519 keys, and their tie to the federation's certificates."""

from functools import cached_property, lru_cache

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from fedward.errors import FedwardError
from fedward.ledger.entries import Body, Key, Statement, canonical
from fedward.link.identity import Identity, name_in
from fedward.spec.base import MAX_HOSPITALS, validated

CONTEXT = b"fedward ledger\n"
"""Comes first in all that is signed, so that no signature is of use elsewhere."""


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
        identity, claim = self.identity, _claim(self.name, self.public_key)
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
        vouching.verify(endorsement, _claim(author, body.key), ec.ECDSA(SHA256()))
    except InvalidSignature:
        raise FedwardError(f"the certificate of {author} does not vouch for this key") from None


def _message(kind: str, author: str, body: object) -> bytes:
    return CONTEXT + canonical([kind, author, body])


def _claim(name: str, key: str) -> bytes:
    return CONTEXT + canonical([name, key])
