"""The hospitals behind a SuperLink's Grid: who is there, and exchanges with them.

A SuperNode speaks only when asked, and each message costs it a new process. So a hospital signs in
again whenever its holdings change, and is asked for its advert once each time that it signs in.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from flwr.app import Error, Message, RecordDict
from flwr.serverapp import Grid

from fedward.api.hospitals import Advert
from fedward.link.envelope import TTL, Reply
from fedward.link.flower import ErrorCode
from fedward.link.programs import ADVERT
from fedward.system.service import one_line
from fedward_aggregator.superlink.members import members_by_key
from fedward_aggregator.transport.roster import Roster

log = logging.getLogger(__name__)

WATCH_SECONDS = 1.0
PULL_SECONDS = 0.5
"""Flower's own `send_and_receive` looks for replies every 3 s, and cannot be interrupted."""


@dataclass(frozen=True)
class _Visit:
    """From a node's signing in to its signing out. What it was sent in another is lost."""

    name: str
    since: str


class Fleet:
    def __init__(self, grid: Grid, identity: Path, roster: Roster) -> None:
        self._grid = grid
        self._identity = identity
        self._roster = roster
        self._visits: dict[int, _Visit] = {}
        self._adverts_due: dict[str, int] = {}
        """The node that was asked, by message."""
        self._interrupted = Event()

    def watch(self) -> None:
        """Keep the roster up to date, for ever."""
        while True:
            try:
                self._call_roll()
                self._take_adverts()
            except Exception:
                log.exception("could not see which hospitals are online")
            time.sleep(WATCH_SECONDS)

    def send_and_receive(self, messages: Sequence[Message], *, timeout: float) -> list[Message]:
        """As a Grid's, except that an error also comes in the name of the node that was asked."""
        self._interrupted.clear()
        visits, deadline = self._visits, time.monotonic() + timeout
        replies = [_gone(each) for each in messages if each.metadata.dst_node_id not in visits]
        sent = [each for each in messages if each.metadata.dst_node_id in visits]
        waiting = dict(zip(self._grid.push_messages(sent), sent, strict=True))
        while waiting and time.monotonic() < deadline and not self._interrupted.wait(PULL_SECONDS):
            for reply in self._grid.pull_messages(list(waiting)):
                if asked := waiting.pop(reply.metadata.reply_to_message_id, None):
                    failed = reply.has_error()
                    replies.append(Message(reply.error, reply_to=asked) if failed else reply)
            for key, asked in list(waiting.items()):
                if self._visits.get(node := asked.metadata.dst_node_id) != visits[node]:
                    replies.append(_gone(waiting.pop(key)))
        return replies

    def interrupt(self) -> None:
        """End the current `send_and_receive`. The hospitals still finish their tasks."""
        self._interrupted.set()

    def _call_roll(self) -> None:
        members = members_by_key(self._identity)
        self._roster.admit(list(members.values()))
        visits = {
            node.node_id: _Visit(members[node.public_key], node.last_activated_at)
            for node in self._grid.get_nodes()
            if node.public_key in members
        }
        for node_id, visit in self._visits.items() - visits.items():
            self._roster.disconnect(visit.name)
            self._adverts_due = {k: n for k, n in self._adverts_due.items() if n != node_id}
            log.info("%s disconnected", visit.name)
        arrived = [node_id for node_id, _ in visits.items() - self._visits.items()]
        asks = [Message(RecordDict(), each, f"query.{ADVERT}", ttl=TTL) for each in arrived]
        self._adverts_due |= zip(self._grid.push_messages(asks), arrived, strict=True)
        self._visits = visits

    def _take_adverts(self) -> None:
        if not self._adverts_due:
            return
        for reply in self._grid.pull_messages(list(self._adverts_due)):
            node = self._adverts_due.pop(reply.metadata.reply_to_message_id)
            name = self._visits[node].name
            try:
                if reply.has_error():
                    raise ValueError(reply.error.reason)
                advert = Advert.model_validate_json(Reply.of(reply).payload)
            except (ValueError, LookupError) as error:
                log.warning("%s did not say what it holds: %s", name, one_line(str(error)))
                # The next roll call then takes it for new, and asks again.
                self._visits = {k: visit for k, visit in self._visits.items() if k != node}
            else:
                self._roster.connect(name, node, advert)
                log.info("%s connected", name)


def _gone(message: Message) -> Message:
    return Message(Error(ErrorCode.NODE_UNAVAILABLE, "it went offline"), reply_to=message)
