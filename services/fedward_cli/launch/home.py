"""A federation's home folder: its certificates, its inboxes and, if embedded, its databases."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from dotenv import dotenv_values, set_key

from fedward.errors import FedwardError, unknown
from fedward.link import invitations
from fedward.link.identity import AGGREGATOR, Identity
from fedward.link.programs import LOOPBACK
from fedward.system.files import write_whole

Mark = Literal["invited", "revoked"]
TOKENS = ("FEDWARD_TOKEN", "FEDWARD_READ_TOKEN", "FEDWARD_INTERNAL_TOKEN")


class Home:
    """The files under a federation's home folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.inboxes = root / "inbox"  # one for each local site
        self.cache = root / "cache"  # staged sources
        self.env_file = root / ".env"  # control's address and tokens
        self.members = self.identity(AGGREGATOR) / "members"  # each admitted site's certificate
        self._authority = root / "authority"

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
        if not (self._authority / "cert.pem").exists():
            Identity.new_authority().write(self._authority)
        return Identity.read(self._authority)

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
        admitted = [name for name in sites if name not in self._marked("revoked")]
        for name in admitted:
            member = self.members / f"{name}.pem"
            if not member.exists():
                write_whole(member, (self.identity(name) / "cert.pem").read_bytes())
        for member in self.members.glob("*.pem"):
            if member.stem not in (*admitted, *self._marked("invited")):
                member.unlink()
        return admitted

    def certify_gateway(self, hosts: Sequence[str]) -> Path:
        """The SuperLink's identity. A SuperNode checks it against the host that it dials."""
        folder = self.identity(AGGREGATOR) / "tls"
        self.authority().issue(AGGREGATOR, [*dict.fromkeys([LOOPBACK, *hosts])]).write(folder)
        return folder

    def invite(self, request: bytes) -> tuple[str, bytes]:
        """Admit the maker of a request. Returns its name and its invitation."""
        self._require_federation()
        name, invitation = invitations.invite(request, self.authority(), self.members)
        self._mark("invited", name)
        return name, invitation

    def revoke(self, name: str) -> None:
        """Remove a member. The aggregator watches the members' folder, and disconnects this one."""
        self._require_federation()
        members = sorted(member.stem for member in self.members.glob("*.pem"))
        if name not in members:
            raise FedwardError(unknown("hospital", name, members))
        self._mark("revoked", name)
        (self.members / f"{name}.pem").unlink()

    def undo_revocation(self, name: str) -> None:
        """Let a revoked hospital be admitted again."""
        if name not in self._marked("revoked"):
            raise FedwardError(unknown("revoked hospital", name, self._marked("revoked")))
        (self._authority / "revoked" / name).unlink()

    def tokens(self) -> dict[str, str]:
        """The tokens in the env file, which gains those that it lacks."""
        known = dotenv_values(self.env_file)
        tokens = {name: known.get(name) or secrets.token_hex(24) for name in TOKENS}
        self.remember(**tokens)
        return tokens

    def remember(self, **values: object) -> None:
        """Set values in the env file, which only its owner can read."""
        self.env_file.touch(mode=0o600)
        self.env_file.chmod(0o600)
        known = dotenv_values(self.env_file)
        for name, value in values.items():
            if known.get(name) != str(value):
                set_key(self.env_file, name, str(value), quote_mode="never")

    def _marked(self, mark: Mark) -> list[str]:
        return sorted(file.name for file in (self._authority / mark).glob("*"))

    def _mark(self, mark: Mark, name: str) -> None:
        (self._authority / mark).mkdir(exist_ok=True)
        (self._authority / mark / name).touch()

    def _require_federation(self) -> None:
        if not self.members.is_dir():
            raise FedwardError(
                f"there is no federation in {self.root}. Give its folder with --home."
            )
