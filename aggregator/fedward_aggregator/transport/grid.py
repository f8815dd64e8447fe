"""A Flower Grid that knows its hospitals: the interface of every runtime."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from flwr.app import Error, Message, RecordDict
from flwr.serverapp import Grid

from fedward.api.hospitals import Advert
from fedward.link import Runtime, flower
from fedward.system.cores import Turns


@dataclass(frozen=True)
class Presence:
    """A connected hospital: its node, what it holds, and a hash of that."""

    node: int
    advert: Advert
    digest: str


class Roster:
    """Which hospitals belong to the federation, which are connected, and what they hold.

    One thread changes it. It replaces its values whole, so any thread can read them.
    """

    def __init__(self) -> None:
        self.members: list[str] = []
        self.online: dict[str, Presence] = {}
        self.changed = Event()

    def admit(self, members: list[str]) -> None:
        """Set who belongs to the federation."""
        if sorted(members) != self.members:
            self.members = sorted(members)
            self.changed.set()

    def connect(self, name: str, node: int, advert: Advert) -> None:
        """Note that a hospital is online, or has sent a new advert."""
        digest = hashlib.sha256(advert.model_dump_json().encode()).hexdigest()[:16]
        self.online = self.online | {name: Presence(node, advert, digest)}
        self.changed.set()

    def disconnect(self, name: str) -> None:
        """Note that a hospital is offline."""
        self.online = {other: each for other, each in self.online.items() if other != name}
        self.changed.set()


class HospitalGrid(Grid):
    """A subclass pushes and pulls messages, keeps the roster, and says how to wait for replies."""

    runtime: Runtime = "warm"

    def __init__(self) -> None:
        self.roster = Roster()
        self._run = flower.Run.create_empty(1)

    @abstractmethod
    def exchange(
        self, messages: Sequence[Message], timeout: float | None, turns: Turns[int] | None = None
    ) -> list[Message]:
        """The replies that come in time. A hospital that is or goes offline gives `unavailable`.

        `turns` says which nodes share a machine's cores. A grid may ignore it.
        """

    @abstractmethod
    def replies_to(self, ids: Iterable[str] | None) -> list[Message]:
        """The replies that have come to these messages, or with `None` to any. Each comes once."""

    @abstractmethod
    def interrupt(self) -> None:
        """From another thread, end the current `exchange`."""

    def pull_messages(
        self,
        reply_to_message_ids: Iterable[str] | None = None,
        *,
        message_ids: Iterable[str] | None = None,
    ) -> list[Message]:
        """Flower's name for `replies_to`, with both of its names for the ids."""
        return self.replies_to(reply_to_message_ids if message_ids is None else message_ids)

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> list[Message]:
        """Flower's name for an `exchange`."""
        return self.exchange(list(messages), timeout)

    def get_node_ids(self) -> list[int]:
        """Of the hospitals that are online."""
        return [each.node for each in self.roster.online.values()]

    def create_message(
        self,
        content: RecordDict,
        message_type: str,
        dst_node_id: int,
        group_id: str,
        ttl: float | None = None,
    ) -> Message:
        """Flower's older way to make a `Message`."""
        return Message(content, dst_node_id, message_type, ttl=ttl, group_id=group_id)

    def set_run(self, run: flower.Run) -> None:
        """Flower's run, of which one serves all of Fedward's."""
        self._run = run

    @property
    def run(self) -> flower.Run:
        """What `set_run` was given."""
        return self._run


def unavailable(message: Message) -> Message:
    """The reply that stands for a hospital that is offline."""
    return Message(Error(flower.ErrorCode.NODE_UNAVAILABLE, "it went offline"), reply_to=message)


def member_certificates(identity: Path) -> dict[str, bytes]:
    """By name, from the aggregator's identity folder. A member may be removed at any time."""
    members = {}
    for file in sorted((identity / "members").glob("*.pem")):
        with suppress(FileNotFoundError):
            members[file.stem] = file.read_bytes()
    return members
