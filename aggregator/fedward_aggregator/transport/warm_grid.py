"""A Flower Grid over one long-lived, mutually authenticated stream for each hospital."""

import asyncio
import hashlib
import itertools
import logging
import threading
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from flwr.app import Message
from google.protobuf.message import DecodeError

from fedward.api.hospitals import Advert
from fedward.errors import FedwardError
from fedward.link import flower, stream
from fedward.link.identity import Identity, name_in
from fedward.system.cores import Turns
from fedward_aggregator.transport.grid import HospitalGrid, member_certificates, unavailable

log = logging.getLogger(__name__)

MEMBERSHIP_SECONDS = 0.25
LONGEST_HOLD = 0.25
"""As a share of the deadline."""
Context = grpc.aio.ServicerContext[bytes, bytes]


@dataclass
class _Link:
    name: str
    cert: bytes
    outbox: asyncio.Queue[bytes | None] = field(default_factory=asyncio.Queue)
    unanswered: dict[str, Message] = field(default_factory=dict)


class WarmGrid(HospitalGrid):
    """Its network side runs on an event loop of its own; its methods are for any other thread."""

    def __init__(self, address: str, identity: Path) -> None:
        super().__init__()
        flower.act_as_flower_process()
        self._folder = identity
        self._ids = itertools.count()
        self._links: dict[int, _Link] = {}
        self._replies: dict[str, Message] = {}
        self._changed = threading.Condition()
        self._interrupted = False
        self._holding = False
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._server = asyncio.run_coroutine_threadsafe(self._listen(address), self._loop).result()

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        """Queue messages on their hospitals' streams, and return their ids."""
        ids = []
        for message in messages:
            message_id = str(next(self._ids))
            ids.append(message_id)
            frame = stream.MESSAGE + flower.encode(message, message_id)
            with self._changed:
                link = self._links.get(message.metadata.dst_node_id)
                if link:
                    link.unanswered[message_id] = message
                    self._loop.call_soon_threadsafe(link.outbox.put_nowait, frame)
                else:
                    self._replies[message_id] = unavailable(message)
        return ids

    def replies_to(self, ids: Iterable[str] | None) -> list[Message]:
        """From those that the streams have delivered."""
        with self._changed:
            wanted = list(self._replies) if ids is None else ids
            return [self._replies.pop(each) for each in wanted if each in self._replies]

    def exchange(
        self, messages: Sequence[Message], timeout: float | None, turns: Turns[int] | None = None
    ) -> list[Message]:
        """A message to a node in `turns` is held until that node has cores."""
        if not turns or not timeout:
            return self._receive_all(self.push_messages(messages), timeout)
        started = time.monotonic()
        ids = self._push_in_turns(messages, turns, started + LONGEST_HOLD * timeout)
        return self._receive_all(ids, started + timeout - time.monotonic())

    def _receive_all(self, ids: list[str], timeout: float | None) -> list[Message]:
        """A reply that comes after this returns is dropped, and its hospital told to stop."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._interrupted or all(each in self._replies for each in ids), timeout
            )
            self._interrupted = False
            for link in self._links.values():
                if link.unanswered:
                    link.unanswered.clear()
                    self._loop.call_soon_threadsafe(link.outbox.put_nowait, stream.ABANDON)
            return self.replies_to(ids)

    def _push_in_turns(
        self, messages: Sequence[Message], turns: Turns[int], until: float
    ) -> list[str]:
        """One node that hangs must not cost the others their deadline, so none is held for long."""
        held = {message.metadata.dst_node_id: message for message in messages}
        ids = self.push_messages([held.pop(node) for node in held.keys() - turns.waiting.keys()])
        taken: dict[str, int] = {}

        def answered() -> set[str]:
            return taken.keys() & self._replies.keys()

        with self._changed:
            self._holding = True
            while held and not self._interrupted:
                for node, cores in turns.starting():
                    ids += self.push_messages([held.pop(node)])
                    taken[ids[-1]] = cores
                if held and not self._changed.wait_for(
                    lambda: self._interrupted or answered(), until - time.monotonic()
                ):
                    ids += self.push_messages(held.values())
                    break
                turns.free += sum(taken.pop(each) for each in answered())
            self._holding = False
        return ids

    def interrupt(self) -> None:
        """The hospitals are told to stop their work too."""
        with self._changed:
            unanswered = any(link.unanswered for link in self._links.values())
            self._interrupted = unanswered or self._holding
            self._changed.notify_all()

    async def _listen(self, address: str) -> grpc.aio.Server:
        identity = Identity.read(self._folder)
        join: grpc.RpcMethodHandler[bytes, bytes]
        join = grpc.stream_stream_rpc_method_handler(self._join)
        server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler(stream.SERVICE, {stream.METHOD: join})],
            options=stream.SERVER_OPTIONS,
        )
        credentials = grpc.ssl_server_credentials(
            [(identity.key, identity.cert)], identity.ca, require_client_auth=True
        )
        try:
            for each in address.split(","):
                server.add_secure_port(each, credentials)
        except RuntimeError:
            raise FedwardError(
                f"cannot listen on {address} (FEDWARD_LISTEN): is it in use?"
            ) from None
        await server.start()
        self._watcher = asyncio.create_task(self._watch_members())
        return server

    async def _watch_members(self) -> None:
        while True:
            members = member_certificates(self._folder)
            self.roster.admit(list(members))
            for link in self._links.values():
                if members.get(link.name) != link.cert:
                    link.outbox.put_nowait(None)
            await asyncio.sleep(MEMBERSHIP_SECONDS)

    async def _join(self, frames: AsyncIterator[bytes], context: Context) -> None:
        (cert,) = context.auth_context()["x509_pem_cert"]
        link = _Link(name_in(cert), cert)
        if member_certificates(self._folder).get(link.name) != cert:
            await context.abort(
                grpc.StatusCode.PERMISSION_DENIED, "this certificate is not a member's"
            )
        node = int.from_bytes(hashlib.sha256(link.name.encode()).digest()[:7])
        if node in self._links:
            self._drop(node, self._links[node])
        with self._changed:
            self._links[node] = link
        log.info("%s connected", link.name)
        receiver = asyncio.create_task(self._receive(node, link, frames))
        try:
            await context.write(stream.WELCOME)
            while frame := await link.outbox.get():
                await context.write(frame)
        finally:
            receiver.cancel()
            self._drop(node, link)

    async def _receive(self, node: int, link: _Link, frames: AsyncIterator[bytes]) -> None:
        try:
            async for frame in frames:
                if frame[:1] == stream.ADVERT:
                    self.roster.connect(link.name, node, Advert.model_validate_json(frame[1:]))
                else:
                    self._deliver(node, link, flower.decode(frame[1:]))
        except (ValueError, TypeError, DecodeError) as error:
            log.warning("%s sent a malformed frame (%s)", link.name, type(error).__name__)
        finally:
            self._drop(node, link)

    def _deliver(self, node: int, link: _Link, reply: Message) -> None:
        if reply.metadata.src_node_id != node:
            raise ValueError("a reply in another hospital's name")
        message_id = reply.metadata.reply_to_message_id
        with self._changed:
            if link.unanswered.pop(message_id, None):
                self._replies[message_id] = reply
                if self._holding or not any(each.unanswered for each in self._links.values()):
                    self._changed.notify_all()

    def _drop(self, node: int, link: _Link) -> None:
        link.outbox.put_nowait(None)
        with self._changed:
            if self._links.get(node) is link:
                del self._links[node]
                self.roster.disconnect(link.name)
                self._replies |= {key: unavailable(sent) for key, sent in link.unanswered.items()}
                link.unanswered.clear()
                self._changed.notify_all()
                log.info("%s disconnected", link.name)
