"""A federation's home folder: its certificates, its inboxes and, if embedded, its databases."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from dotenv import dotenv_values, set_key

from fedward.link.identity import AGGREGATOR, Identity
from fedward.link.programs import LOOPBACK
from fedward.system.files import write_whole

Mark = Literal["invited", "revoked"]
TOKENS = ("FEDWARD_TOKEN", "FEDWARD_READ_TOKEN", "FEDWARD_INTERNAL_TOKEN")


@dataclass(frozen=True)
class Home:
    """The files under a federation's home folder."""

    root: Path

    @property
    def inboxes(self) -> Path:
        """The folder that has an inbox for each local site."""
        return self.root / "inbox"

    @property
    def cache(self) -> Path:
        """The folder of staged sources."""
        return self.root / "cache"

    @property
    def env_file(self) -> Path:
        """The file with control's address and tokens."""
        return self.root / ".env"

    @property
    def members(self) -> Path:
        """The folder with a certificate for each site that the aggregator admits."""
        return self.identity(AGGREGATOR) / "members"

    def identity(self, name: str) -> Path:
        """The folder of a party's key and certificates."""
        return self.root / "identities" / name

    def database(self, name: str) -> Path:
        """The SQLite file of control or of an embedded site."""
        return self.root / "databases" / f"{name}.sqlite"

    def database_url(self, name: str) -> str:
        """The same file, as SQLAlchemy names it."""
        return f"sqlite:///{quote(str(self.database(name)))}"

    def site_settings(self, name: str) -> dict[str, str]:
        """What an embedded hospital's node is started with."""
        return {
            "identity": str(self.identity(name)),
            "database_url": self.database_url(name),
            "inbox": str(self.inboxes / name),
            "policy": str(self.root / "policies" / f"{name}.yaml"),
            "shares_machine": "true",
        }

    def authority(self) -> Identity:
        """The federation's certificate authority, which is made on first use."""
        folder = self.root / "authority"
        if not (folder / "cert.pem").exists():
            Identity.new_authority().write(folder)
        return Identity.read(folder)

    def marked(self, mark: Mark) -> list[str]:
        """The names of the hospitals that were invited, or revoked."""
        return sorted(file.name for file in (self.root / "authority" / mark).glob("*"))

    def mark(self, mark: Mark, name: str, holds: bool = True) -> None:
        """Record that a hospital was invited or revoked or, if not `holds`, undo that."""
        file = self.root / "authority" / mark / name
        file.parent.mkdir(exist_ok=True)
        if holds:
            file.touch()
        else:
            file.unlink()

    def prepare(self, sites: Sequence[str]) -> list[str]:
        """Make what these sites lack, and admit them instead of earlier ones that ran here.

        Returns those that are admitted: a revoked one is not.
        """
        authority = self.authority()
        for name in (AGGREGATOR, *sites):
            if not (self.identity(name) / "cert.pem").exists():
                authority.issue(name).write(self.identity(name))
        self.members.mkdir(exist_ok=True)
        for name in sites:
            (self.inboxes / name).mkdir(parents=True, exist_ok=True)
        admitted = [name for name in sites if name not in self.marked("revoked")]
        for name in admitted:
            member = self.members / f"{name}.pem"
            if not member.exists():
                write_whole(member, (self.identity(name) / "cert.pem").read_bytes())
        for member in self.members.glob("*.pem"):
            if member.stem not in (*admitted, *self.marked("invited")):
                member.unlink()
        return admitted

    def certify_gateway(self, hosts: Sequence[str]) -> Path:
        """The SuperLink's identity. A SuperNode checks it against the host that it dials."""
        folder = self.identity(AGGREGATOR) / "tls"
        self.authority().issue(AGGREGATOR, [*dict.fromkeys([LOOPBACK, *hosts])]).write(folder)
        return folder

    @staticmethod
    def secrets(env_file: Path) -> dict[str, str]:
        """The tokens in an env file, which gains those that it lacks."""
        known = dotenv_values(env_file)
        tokens = {name: known.get(name) or secrets.token_hex(24) for name in TOKENS}
        Home.remember(env_file, tokens)
        return tokens

    @staticmethod
    def remember(env_file: Path, values: Mapping[str, str]) -> None:
        """Set values in an env file that only its owner can read."""
        env_file.touch(mode=0o600)
        env_file.chmod(0o600)
        known = dotenv_values(env_file)
        for name, value in values.items():
            if known.get(name) != value:
                set_key(env_file, name, value, quote_mode="never")
