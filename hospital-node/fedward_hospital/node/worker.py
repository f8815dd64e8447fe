"""A process that serves one or more hospitals, one task at a time."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NoReturn

from fedward.link.flower import act_as_flower_process
from fedward_hospital.node.site import Site, SiteSettings
from fedward_hospital.node.uplink import Uplink

INBOX_SECONDS = 0.1


def serve(sites: Sequence[SiteSettings], aggregator: str) -> NoReturn:
    act_as_flower_process()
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
