"""The hospitals behind a SuperLink's Grid: who is there, and exchanges with them.

A SuperNode speaks only when asked, and each message costs it a new process. So a hospital signs in
again whenever its holdings change, and is asked for its advert once each time that it signs in.
"""

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from flwr.app import Message, RecordDict
from flwr.serverapp import Grid

from fedward.api.hospitals import Advert
from fedward.link.envelope import TTL, ReplyEnvelope
from fedward.link.programs import ADVERT
from fedward.system.cores import Turns
from fedward.system.service import one_line
from fedward_aggregator.transport.grid import HospitalGrid, member_certificates, unavailable

log = logging.getLogger(__name__)

WATCH_SECONDS = 1.0
PULL_SECONDS = 0.5
"""Flower's own `send_and_receive` looks for replies every 3 s, and cannot be interrupted."""


@dataclass(frozen=True)
class _Session:
    """From a node's signing in to its signing out. What it was sent in another is lost."""

    name: str
    since: str


class SuperLinkGrid(HospitalGrid):
    """Flower's own Grid, with a roster of the federation's members."""

    runtime = "superlink"

    def __init__(self, grid: Grid, identity: Path) -> None:
        super().__init__()
        self._grid = grid
        self._identity = identity
        self._sessions: dict[int, _Session] = {}
        self._adverts_due: dict[str, int] = {}
        """The node that was asked, by message."""
        self._interrupted = Event()

    def watch(self) -> None:
        """Keep the roster up to date, for ever."""
        while True:
            try:
                self._update_nodes()
                self._take_adverts()
            except Exception:
                log.exception("could not see which hospitals are online")
            time.sleep(WATCH_SECONDS)

    def push_messages(self, messages: Iterable[Message]) -> Iterable[str]:
        """Through the SuperLink."""
        return self._grid.push_messages(messages)

    def replies_to(self, ids: Iterable[str] | None) -> list[Message]:
        """From the SuperLink."""
        return list(self._grid.pull_messages(ids))

    def exchange(
        self, messages: Sequence[Message], timeout: float | None, turns: Turns[int] | None = None
    ) -> list[Message]:
        """Unlike with Flower's own Grid, an error comes in the name of the node that was asked."""
        self._interrupted.clear()
        sessions, deadline = self._sessions, time.monotonic() + (timeout or TTL)
        sent = [each for each in messages if each.metadata.dst_node_id in sessions]
        replies = [unavailable(m) for m in messages if m.metadata.dst_node_id not in sessions]
        waiting = dict(zip(self.push_messages(sent), sent, strict=True))
        while waiting and time.monotonic() < deadline and not self._interrupted.wait(PULL_SECONDS):
            for reply in self.replies_to(list(waiting)):
                asked = waiting.pop(reply.metadata.reply_to_message_id, None)
                if asked:
                    failed = reply.has_error()
                    replies.append(Message(reply.error, reply_to=asked) if failed else reply)
            for key, asked in list(waiting.items()):
                node = asked.metadata.dst_node_id
                if self._sessions.get(node) != sessions[node]:
                    replies.append(unavailable(waiting.pop(key)))
        return replies

    def interrupt(self) -> None:
        """The hospitals still finish their tasks."""
        self._interrupted.set()

    def _update_nodes(self) -> None:
        members = members_by_key(self._identity)
        self.roster.admit(list(members.values()))
        sessions = {
            node.node_id: _Session(members[node.public_key], node.last_activated_at)
            for node in self._grid.get_nodes()
            if node.public_key in members
        }
        for node_id, session in self._sessions.items() - sessions.items():
            self.roster.disconnect(session.name)
            self._adverts_due = {k: n for k, n in self._adverts_due.items() if n != node_id}
            log.info("%s disconnected", session.name)
        arrived = [node_id for node_id, _ in sessions.items() - self._sessions.items()]
        asks = [Message(RecordDict(), each, f"query.{ADVERT}", ttl=TTL) for each in arrived]
        self._adverts_due |= zip(self._grid.push_messages(asks), arrived, strict=True)
        self._sessions = sessions

    def _take_adverts(self) -> None:
        if not self._adverts_due:
            return
        for reply in self.replies_to(list(self._adverts_due)):
            node = self._adverts_due.pop(reply.metadata.reply_to_message_id)
            name = self._sessions[node].name
            try:
                if reply.has_error():
                    raise ValueError(reply.error.reason)
                advert = Advert.model_validate_json(ReplyEnvelope.of(reply).body)
            except (ValueError, LookupError) as error:
                log.warning("%s did not say what it holds: %s", name, one_line(str(error)))
                # The next update then takes it for new, and asks again.
                self._sessions = {k: each for k, each in self._sessions.items() if k != node}
            else:
                self.roster.connect(name, node, advert)
                log.info("%s connected", name)


def members_by_key(identity: Path) -> dict[bytes, str]:
    """The members' names, by their public keys in the PEM form that Flower reports."""
    members = {}
    for name, certificate in member_certificates(identity).items():
        key = x509.load_pem_x509_certificate(certificate).public_key()
        members[key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)] = name
    return members
