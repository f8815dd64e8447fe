"""Real parts for tests: the public data, a Postgres server and a running federation."""

import time
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from benchmarks.postgres import postgres_server
from fedward.dataset import REFERENCE, hospital_names
from fedward.link.programs import listening
from fedward.models.methods.averaging import AVERAGING
from fedward.spec.experiment import Experiment, data_dir
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import Embedded, embedded
from fedward_db.engine import open_database
from fedward_hospital.node.site import Site, SiteSettings
from tests.in_process import in_process

SMALL_ECG = {
    "name": "synthetic-ecg",
    "source": {"kind": "synthetic-ecg", "patients": 30, "minutes": 2},
}


@dataclass
class Federation:
    """An embedded federation, with short ways to use it."""

    embedded: Embedded

    @property
    def client(self):
        return self.embedded.client

    @property
    def http(self):
        return self.client.http

    def load(self, dataset, hospitals=None):
        """Load a `dataset` block whose paths are absolute, and return its name."""
        experiment = Experiment.model_validate({"dataset": dataset, "hospitals": hospitals})
        delivery.load(experiment, self.embedded.home, self.client, report=False)
        return experiment.dataset.name

    def train(self, dataset="synthetic-ecg", **settings):
        """Run to completion, and return the run and its rounds."""
        run = self.client.wait(self.client.start(dataset, **settings).id)
        assert run.status == "completed", run.reason
        return run, self.client.rounds(run.id)

    def failure(self, dataset="synthetic-ecg", **settings):
        """Why a run that should fail did."""
        run = self.client.wait(self.client.start(dataset, **settings).id)
        assert run.status == "failed"
        return run.reason

    def site(self, name):
        """A hospital's database, as its own staff would open it."""
        return Site(SiteSettings(**self.embedded.home.site_settings(name)))


@contextmanager
def running_federation(root, hospitals=5, preload=AVERAGING.preloads, database_url=None):
    with embedded(root, database_url=database_url) as federation:
        federation.start([*hospital_names(hospitals), REFERENCE], preload)
        federation.wait_until_online()
        yield Federation(federation)


@contextmanager
def federation_in_process(root, hospitals=5, **options):
    """For tests of algorithms. Those of the link or of processes take `running_federation`."""
    sites = [*hospital_names(hospitals), REFERENCE]
    with in_process(root, sites, **options) as federation:
        client = federation.client
        eventually(lambda: listening(client.url.removeprefix("http://")))
        eventually(lambda: sum(each.online for each in client.hospitals(True)) == len(sites))
        yield Federation(federation)


def eventually(check, seconds=60):
    """The first true result of `check`. The limit only ends a test that would hang."""
    started = time.monotonic()
    while not (result := check()):
        waited = time.monotonic() - started
        assert waited < seconds, "it never happened"
        time.sleep(min(0.02 + waited / 50, 0.5))  # or polling would slow what it waits for
    return result


@pytest.fixture(scope="session")
def federation(tmp_path_factory):
    """Five hospitals that hold "synthetic-ecg". Tests share it, so they load under new names."""
    with federation_in_process(tmp_path_factory.mktemp("home")) as running:
        running.load(SMALL_ECG)
        yield running


@pytest.fixture(scope="session")
def real_data():
    return data_dir()


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database_url(request, tmp_path):
    """An empty database of either kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/database.sqlite"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def shard_engine(database_url):
    engine = open_database(database_url, "shard")
    yield engine
    engine.dispose()
