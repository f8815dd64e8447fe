"""A whole federation in threads of the test's own process.

Control, the ServerApp and each hospital's ClientApp are the real ones. Only the link and the
processes are left out, so libraries are imported once and a test can patch a hospital.
"""

import logging
from contextlib import contextmanager
from threading import Event, Lock, Thread
from uuid import uuid4

import uvicorn
from flwr.app import Context, RecordDict

from fedward.link import flower
from fedward.link.identity import AGGREGATOR, Identity
from fedward.link.programs import host_and_port
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.service.server_app import Aggregator
from fedward_aggregator.transport.grid import HospitalGrid, unavailable
from fedward_cli.launch.embedded import embedded
from fedward_control.http.app import create_app
from fedward_control.settings import Settings
from fedward_hospital.node.dispatch import client_app
from fedward_hospital.node.site import Site, SiteSettings

FIRST_NODE = 2  # Flower keeps 1 for the SuperLink


class InProcessGrid(HospitalGrid):
    """It has no link that could be slow, so it keeps no deadline and gives no turns."""

    def __init__(self):
        super().__init__()
        flower.act_as_flower_process()
        self.abandoned = Event()
        """For the ClientApps: it is set once the current exchange needs no more replies."""
        self._apps = {}
        self._replies = {}

    def connect(self, name, app, advert):
        """Admit a hospital, or renew its advert."""
        self._apps[name] = app
        self.roster.admit(list(self._apps))
        self.roster.connect(name, list(self._apps).index(name) + FIRST_NODE, advert)

    def push_messages(self, messages):
        """Run each message's ClientApp, and return the ids under which the replies wait."""
        apps = {each.node: self._apps[name] for name, each in self.roster.online.items()}
        replies = {}
        for message in messages:
            node = message.metadata.dst_node_id
            context = Context(0, node, {}, RecordDict(), {})
            reply = apps[node](message, context) if node in apps else unavailable(message)
            replies[uuid4().hex] = reply
        self._replies |= replies
        return list(replies)

    def replies_to(self, message_ids):
        """Each reply, once."""
        return [self._replies.pop(each) for each in message_ids if each in self._replies]

    def exchange(self, messages, timeout, turns=None):
        """All the replies, however long they take."""
        self.abandoned = Event()
        return self.pull_messages(self.push_messages(messages))

    def interrupt(self):
        """Tell the hospital that is at work, and those after it, to stop."""
        self.abandoned.set()


def as_it_is(site, app):
    return app


@contextmanager
def in_process(root, sites, wrap=as_it_is):
    """Yields an `Embedded` that has no services. `wrap` may stand in for a site's ClientApp."""
    with embedded(root) as federation, logged_to(federation.home.root / "services.log"):
        home, url, ended = federation.home, federation.client.url, Event()
        home.prepare(sites)
        home.database("").parent.mkdir(exist_ok=True)
        tokens = home.tokens()
        tokens = {name.removeprefix("FEDWARD_").lower(): each for name, each in tokens.items()}
        app = create_app(Settings(database_url=home.database_url("control"), **tokens))
        address = host_and_port(url.removeprefix("http://"))
        config = uvicorn.Config(app, *address, ws="none", log_config=None, timeout_keep_alive=75)
        server = uvicorn.Server(config)
        in_background(server.run)

        grid = InProcessGrid()
        opened = [Site(SiteSettings(**home.site_settings(name))) for name in sites]
        in_background(serve_hospitals, grid, opened, wrap, ended)
        control = ControlClient(url, tokens["internal_token"])
        # The aggregator would try to reach control for ever.
        control._http.event_hooks["request"] = [lambda _: ended.is_set() and Event().wait()]
        aggregator = Aggregator(control, Identity.read(home.identity(AGGREGATOR)))
        in_background(aggregator.app, grid, Context(0, 0, {}, RecordDict(), {}))
        try:
            yield federation
        finally:
            ended.set()
            server.should_exit = True


def serve_hospitals(grid, sites, wrap, ended):
    """As in a worker process, an import and a task never overlap."""
    busy = Lock()

    def connect(site):
        app = wrap(site, client_app(site, lambda: grid.abandoned))

        def answer(message, context):
            with busy:
                return app(message, context)

        grid.connect(site.name, answer, site.advert())

    for site in sites:
        connect(site)
    while not ended.wait(0.1):
        for site in sites:
            with busy:
                if site.take_deliveries():
                    connect(site)


def in_background(function, *arguments):
    Thread(target=function, args=arguments, daemon=True).start()


@contextmanager
def logged_to(file):
    handler = logging.FileHandler(file)
    logs = [logging.getLogger(f"fedward_{each}") for each in ("control", "aggregator", "hospital")]
    for log in logs:
        log.setLevel(logging.INFO)
        log.addHandler(handler)
    try:
        yield
    finally:
        for log in logs:
            log.removeHandler(handler)
        handler.close()
