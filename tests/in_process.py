"""A whole federation in threads of the test's own process.

Control, the ServerApp and each hospital's ClientApp are the real ones. Only the link and the
processes are left out, so libraries are imported once and a test can patch a hospital.
"""

import logging
from contextlib import contextmanager
from threading import Event, Lock, Thread

import uvicorn
from flwr.app import Context, RecordDict

from fedward.link.identity import AGGREGATOR, Identity
from fedward.link.programs import host_and_port
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.service.server_app import Aggregator
from fedward_aggregator.transport.grid import InProcessGrid
from fedward_cli.launch.embedded import embedded
from fedward_control.http.app import create_app
from fedward_control.settings import Settings
from fedward_hospital.node.dispatch import client_app
from fedward_hospital.node.site import Site, SiteSettings


def as_it_is(site, app):
    return app


@contextmanager
def in_process(root, sites, wrap=as_it_is):
    """Yields an `Embedded` that has no services. `wrap` may stand in for a site's ClientApp."""
    with embedded(root) as federation, logged_to(federation.home.root / "services.log"):
        home, url, ended = federation.home, federation.client.url, Event()
        home.prepare(sites)
        home.database("").parent.mkdir(exist_ok=True)
        tokens = home.secrets(home.env_file)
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
