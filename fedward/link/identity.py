"""Certificates. A federation has its own authority, and a party's name is its certificate's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from fedward.errors import FedwardError
from fedward.system.files import write_whole

AGGREGATOR = "aggregator"
AUTHORITY = "Fedward federation authority"
LIFETIME = timedelta(days=3650)


@dataclass(frozen=True)
class Identity:
    """The PEM files of one party."""

    ca: bytes
    cert: bytes
    key: bytes = field(repr=False)

    @property
    def name(self) -> str:
        """The party's name, as its certificate gives it."""
        return name_in(self.cert)

    @property
    def private_key(self) -> ec.EllipticCurvePrivateKey:
        """The key, parsed."""
        key = serialization.load_pem_private_key(self.key, password=None)
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise FedwardError(f"the key of {self.name} is not an elliptic-curve key")
        return key

    @classmethod
    def read(cls, folder: Path) -> Self:
        """From `ca.pem`, `cert.pem` and `key.pem` in a folder."""
        try:
            return cls(*((folder / f"{part}.pem").read_bytes() for part in ("ca", "cert", "key")))
        except OSError as error:
            raise FedwardError(
                f"cannot read {error.filename} (FEDWARD_IDENTITY): {error.strerror}"
            ) from None

    def write(self, folder: Path) -> None:
        """The certificate comes last: a folder that has one is whole."""
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / "key.pem", self.key, mode=0o600)
        write_whole(folder / "ca.pem", self.ca)
        write_whole(folder / "cert.pem", self.cert)

    @classmethod
    def new_authority(cls) -> Self:
        """A new key with a self-signed certificate, for a new federation."""
        key = new_key()
        cert = _certificate(AUTHORITY, key.public_key(), key)
        return cls(cert, cert, key_pem(key))

    def certify(self, name: str, key: ec.EllipticCurvePublicKey) -> bytes:
        """As the authority, bind a name to a key."""
        return _certificate(name, key, self.private_key)

    def issue(self, name: str, hosts: Sequence[str] = ()) -> Self:
        """As the authority, make a party's key and certificate. `hosts` are the aggregator's."""
        key = new_key()
        cert = _certificate(name, key.public_key(), self.private_key, hosts)
        return type(self)(self.ca, cert, key_pem(key))


def new_key() -> ec.EllipticCurvePrivateKey:
    """A random P-256 key."""
    return ec.generate_private_key(ec.SECP256R1())


def key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    """A private key as unencrypted PKCS #8."""
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def name_in(cert: bytes) -> str:
    """The name of the party that a PEM certificate is for."""
    return common_name(x509.load_pem_x509_certificate(cert).subject)


def subject(name: str) -> x509.Name:
    """A party's name as the subject of a certificate."""
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def common_name(subject: x509.Name) -> str:
    """The party's name in a subject."""
    return str(subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value)


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _certificate(
    name: str,
    key: ec.EllipticCurvePublicKey,
    signer: ec.EllipticCurvePrivateKey,
    hosts: Sequence[str] = (),
) -> bytes:
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=subject(AUTHORITY),
        subject_name=subject(name),
        public_key=key,
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),  # clocks differ between machines
        not_valid_after=now + LIFETIME,
    ).add_extension(x509.BasicConstraints(ca=name == AUTHORITY, path_length=None), critical=True)
    if name == AGGREGATOR:
        known_as = x509.SubjectAlternativeName(map(_host, (name, *hosts)))
        builder = builder.add_extension(known_as, critical=False)
    if name != AUTHORITY:
        # A hospital's certificate cannot serve, so no hospital can pose as the aggregator.
        oid = ExtendedKeyUsageOID
        usage = oid.SERVER_AUTH if name == AGGREGATOR else oid.CLIENT_AUTH
        builder = builder.add_extension(x509.ExtendedKeyUsage([usage]), critical=False)
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
