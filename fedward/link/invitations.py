"""How a hospital on another machine joins. Its key never leaves it.

1. It makes a key and a request, which is a certificate signing request.
2. The federation answers with an invitation: the hospital's certificate, then the authority's.
3. It accepts the invitation, and dials the aggregator.
"""

import hashlib
import re
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from fedward.dataset import REFERENCE
from fedward.errors import FedwardError
from fedward.link.identity import AGGREGATOR, Identity, common_name, key_pem, new_key, subject
from fedward.spec.base import NAME_PATTERN
from fedward.system.files import write_whole

RESERVED = re.compile(rf"hospital-\d+|{REFERENCE}|{AGGREGATOR}|control|all", re.IGNORECASE)


def make_request(name: str, identity: Path) -> bytes:
    """The request as PEM. Asking again uses the same key, so an invitation on its way is good."""
    _check_name(name)
    identity.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (identity / "key.pem").exists():
        write_whole(identity / "key.pem", key_pem(new_key()), mode=0o600)
    request = x509.CertificateSigningRequestBuilder(subject(name))
    return request.sign(_own_key(identity), hashes.SHA256()).public_bytes(Encoding.PEM)


def invite(pem: bytes, authority: Identity, members: Path) -> tuple[str, bytes]:
    """Add the maker of a request to the folder of members. Returns its name and its invitation."""
    try:
        request = x509.load_pem_x509_csr(pem)
        name, key = common_name(request.subject), request.public_key()
    except (ValueError, IndexError):
        raise FedwardError(
            "this is not a request as `fedward hospital request` writes it"
        ) from None
    if not request.is_signature_valid or not isinstance(key, ec.EllipticCurvePublicKey):
        raise FedwardError("this request is not signed by an elliptic-curve key of its own")
    _check_name(name)
    member = members / f"{name}.pem"
    if not member.exists():
        write_whole(member, authority.certify(name, key))
    elif x509.load_pem_x509_certificate(member.read_bytes()).public_key() != key:
        raise FedwardError(f"{name} is already a member, with another key. Revoke it first.")
    return name, member.read_bytes() + authority.ca


def accept(invitation: bytes, identity: Path) -> Identity:
    """Check an invitation against the key in `identity`, and store its certificates there."""
    try:
        cert, authority = x509.load_pem_x509_certificates(invitation)
        cert.verify_directly_issued_by(authority)
    except (ValueError, TypeError, InvalidSignature):
        raise FedwardError(
            "this is not an invitation as `fedward hospital invite` writes it"
        ) from None
    key = _own_key(identity)
    if cert.public_key() != key.public_key():
        raise FedwardError(
            f"this invitation answers a request that was not made with the key in {identity}"
        )
    accepted = Identity(
        authority.public_bytes(Encoding.PEM), cert.public_bytes(Encoding.PEM), key_pem(key)
    )
    accepted.write(identity)
    return accepted


def fingerprints(invitation: bytes) -> str:
    """Both sides print them. Comparing them by phone shows that no file was swapped on its way."""
    own, authority = map(_fingerprint, x509.load_pem_x509_certificates(invitation))
    return f"Both sides should see these keys:\n  hospital    {own}\n  federation  {authority}"


def _fingerprint(cert: x509.Certificate) -> str:
    key = cert.public_key()
    assert isinstance(key, ec.EllipticCurvePublicKey)
    point = key.public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
    return hashlib.sha256(point).digest()[:16].hex(" ", 2)


def _own_key(identity: Path) -> ec.EllipticCurvePrivateKey:
    if not (identity / "key.pem").exists():
        raise FedwardError(f"there is no key in {identity}. Begin with `fedward hospital request`.")
    return Identity(b"", b"", (identity / "key.pem").read_bytes()).private_key


def _check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise FedwardError(
            'a name has up to 63 letters, digits, "-", "_" and ".", a letter or digit first'
        )
    if RESERVED.fullmatch(name):
        raise FedwardError(f'the name "{name}" is kept for the federation\'s own services')
