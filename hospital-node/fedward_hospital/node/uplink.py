"""A hospital's end of the warm link. It dials out, and listens on nothing."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import NoReturn

import grpc
from flwr.app import Context, RecordDict

from fedward.link import flower, stream
from fedward_hospital.node.dispatch import client_app
from fedward_hospital.node.site import Site, SiteSettings

log = logging.getLogger(__name__)

INBOX_SECONDS = 0.1
RETRY_SECONDS = 0.2
QUIET_SECONDS = 5
"""An aggregator that is merely starting is not worth a line in the log."""

Outbox = SimpleQueue[bytes | None]


class Uplink:
    """One hospital's stream to the aggregator, which it dials again whenever it breaks."""

    def __init__(
        self, site: Site, address: str, submit: Callable[[Callable[[], None]], None]
    ) -> None:
        """`submit` queues work for the thread that runs tasks."""
        self.site = site
        self._address = address
        self._submit = submit
        self._current = Event()
        self._app = client_app(site, lambda: self._current)
        self._context = Context(0, 0, {}, RecordDict(), {})
        self._lock = Lock()
        self._outbox: Outbox = SimpleQueue()
        self._quiet_until = time.monotonic() + QUIET_SECONDS
        self._complained_of: grpc.StatusCode | None = None
        self.advertise()
        Thread(target=self._stay_connected, daemon=True).start()

    def advertise(self) -> None:
        """Say what the hospital holds: now, and on each new connection."""
        frame = stream.ADVERT + self.site.advert().model_dump_json().encode()
        with self._lock:
            self._advert = frame
            self._outbox.put(frame)

    def _stay_connected(self) -> None:
        identity = self.site.identity
        credentials = grpc.ssl_channel_credentials(identity.ca, identity.key, identity.cert)
        while True:
            with self._lock:
                outbox = self._outbox = SimpleQueue()
                outbox.put(self._advert)
            try:
                with grpc.secure_channel(
                    self._address, credentials, stream.CLIENT_OPTIONS
                ) as channel:
                    self._converse(channel, outbox)
            except grpc.RpcError as error:
                self._complain(error)
            outbox.put(None)
            shut_out = self._complained_of == grpc.StatusCode.PERMISSION_DENIED
            time.sleep(RETRY_SECONDS * (10 if shut_out else 1))

    def _converse(self, channel: grpc.Channel, outbox: Outbox) -> None:
        join: grpc.StreamStreamMultiCallable[bytes, bytes]
        join = channel.stream_stream(f"/{stream.SERVICE}/{stream.METHOD}")
        abandoned = Event()
        try:
            for frame in join(iter(outbox.get, None)):
                kind = frame[:1]
                if kind == stream.MESSAGE:
                    self._submit(partial(self._answer, frame[1:], abandoned, outbox))
                elif kind == stream.ABANDON:
                    abandoned.set()
                    abandoned = Event()
                elif kind == stream.WELCOME:
                    log.info("%s: connected to the aggregator", self.site.name)
                    self._quiet_until, self._complained_of = 0, None
        finally:
            abandoned.set()

    def _answer(self, data: bytes, abandoned: Event, outbox: Outbox) -> None:
        if not abandoned.is_set():
            self._current = abandoned
            reply = self._app(flower.decode(data), self._context)
            outbox.put(stream.MESSAGE + flower.encode(reply))

    def _complain(self, error: grpc.RpcError) -> None:
        """Once for each outage, or again if its cause changes."""
        if error.code() != self._complained_of and time.monotonic() > self._quiet_until:
            self._complained_of = error.code()
            line = "%s: no link to the aggregator at %s (FEDWARD_AGGREGATOR), retrying: %s"
            log.warning(line, self.site.name, self._address, error.details())


def serve(sites: Sequence[SiteSettings], aggregator: str) -> NoReturn:
    """Serve one or more hospitals in this process, one task at a time."""
    flower.act_as_flower_process()
    queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
    uplinks = [Uplink(Site(settings), aggregator, queue.put) for settings in sites]
    while True:
        # Imports share the tasks' thread, so no task sees its shard change.
        for uplink in uplinks:
            if uplink.site.take_deliveries():
                uplink.advertise()
        until = time.monotonic() + INBOX_SECONDS
        with suppress(Empty):
            while (remaining := until - time.monotonic()) > 0:
                queue.get(timeout=remaining)()
