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


def _register_members(link: SuperLink, identity: Path, nodes: dict[bytes, int]) -> None:
    """Bring the SuperLink's `nodes`, which are by public key, in step with the members."""
    members = members_by_key(identity)
    for key in nodes.keys() - members.keys():
        link.unregister(nodes.pop(key))
    new = [key for key in members if key not in nodes]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        registered = pool.map(lambda key: link.register(members[key], key), new)
        nodes.update(zip(new, registered, strict=True))


def serve(settings: Settings) -> None:
    """Run the SuperLink, the ServerApp and the gateway, until one of Flower's programs ends."""
    end_with_children(settings)
    with (
        superlink(Programs(settings.flower_home), settings.tls) as link,
        link.run(SERVER_APP, CLIENT_APP) as run,
    ):
        nodes: dict[bytes, int] = {}
        _register_members(link, settings.identity, nodes)
        # Only now, since a SuperNode that is not yet registered gives up.
        open_gateway(settings.listen.split(","), link.address, settings.tls)
        while all(process.poll() is None for process in (*link.processes, run)):
            _register_members(link, settings.identity, nodes)
            time.sleep(WATCH_SECONDS)
    raise FedwardError("Flower's SuperLink or its ServerApp has ended")


run_service(Settings, serve)
