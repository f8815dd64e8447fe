"""The keys of the federation's members, by which a SuperLink knows its nodes."""

from contextlib import suppress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


def members_by_key(identity: Path) -> dict[bytes, str]:
    """Their names, by their public keys in the PEM form that Flower reports."""
    members = {}
    for file in sorted((identity / "members").glob("*.pem")):
        with suppress(FileNotFoundError):
            key = x509.load_pem_x509_certificate(file.read_bytes()).public_key()
            members[key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)] = file.stem
    return members
