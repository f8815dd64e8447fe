"""`python -m fedward_hospital.supernode` serves one hospital through Flower's SuperNode.

The node is stopped while the inbox is imported. So no task sees its shard change, and the
aggregator, which sees the node sign in again, knows when to ask what it holds.
"""

import logging
import time

from fedward.link.programs import Programs, end_with_children, listening, supernode
from fedward.system.files import write_whole
from fedward.system.service import run_service
from fedward_data.shard.inbox import has_deliveries
from fedward_hospital.node.site import Site
from fedward_hospital.supernode import Settings

log = logging.getLogger("fedward_hospital")

WATCH_SECONDS = 0.5
RETRY_SECONDS = 5
QUIET_TRIES = 120
"""An aggregator that is merely starting is not worth a line in the log."""


def serve(settings: Settings) -> None:
    """Keep a SuperNode running, but for the time that an import takes."""
    end_with_children(settings)
    site, programs = Site(settings), Programs(settings.flower_home)
    while True:
        _await_aggregator(site, settings.aggregator)
        site.take_deliveries()
        write_whole(settings.advert_file, site.advert().model_dump_json().encode())
        site.forget()
        with supernode(programs, site.identity, settings.aggregator) as node:
            while node.poll() is None and not has_deliveries(settings.inbox):
                time.sleep(WATCH_SECONDS)
            if node.returncode is not None:
                log.warning("%s: its SuperNode has ended, and starts again", site.name)
                time.sleep(RETRY_SECONDS)


def _await_aggregator(site: Site, address: str) -> None:
    """A SuperNode would wait too, but with ever longer pauses."""
    tries = 0
    while not listening(address):
        site.take_deliveries()
        tries += 1
        if tries == QUIET_TRIES:
            line = "%s: no link to the aggregator at %s (FEDWARD_AGGREGATOR), retrying"
            log.warning(line, site.name, address)
        time.sleep(WATCH_SECONDS)


run_service(Settings, serve)
