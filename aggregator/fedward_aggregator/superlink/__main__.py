"""`python -m fedward_aggregator.superlink` runs the ServerApp on Flower's SuperLink."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fedward.errors import FedwardError
from fedward.link.programs import Programs, SuperLink, end_with_children, superlink
from fedward.system.service import run_service
from fedward_aggregator.superlink import Settings
from fedward_aggregator.superlink.gateway import open_gateway
from fedward_aggregator.superlink.grid import members_by_key

SERVER_APP = "fedward_aggregator.superlink.app:app"
CLIENT_APP = "fedward_hospital.supernode.app:app"
WATCH_SECONDS = 0.5
AT_ONCE = 4
"""Each registration is a process of its own."""


class Register:
    """Keeps the SuperLink's nodes in step with the federation's members."""

    def __init__(self, link: SuperLink, identity: Path) -> None:
        self._link = link
        self._identity = identity
        self._nodes: dict[bytes, int] = {}

    def update(self) -> None:
        members = members_by_key(self._identity)
        for key in self._nodes.keys() - members.keys():
            self._link.unregister(self._nodes.pop(key))
        new = [key for key in members if key not in self._nodes]
        with ThreadPoolExecutor(AT_ONCE) as pool:
            nodes = pool.map(lambda key: self._link.register(members[key], key), new)
            self._nodes |= zip(new, nodes, strict=True)


def serve(settings: Settings) -> None:
    end_with_children(settings)
    with (
        superlink(Programs(settings.flower_home), settings.tls) as link,
        link.run(SERVER_APP, CLIENT_APP) as run,
    ):
        register = Register(link, settings.identity)
        register.update()
        # Only now, since a SuperNode that is not yet registered gives up.
        open_gateway(settings.listen.split(","), link.address, settings.tls)
        while all(process.poll() is None for process in (*link.processes, run)):
            register.update()
            time.sleep(WATCH_SECONDS)
    raise FedwardError("Flower's SuperLink or its ServerApp has ended")


run_service(Settings, serve)
