import pytest

from fedward.models.methods.averaging import AVERAGING
from tests.fixtures import SMALL_ECG, eventually, running_federation


@pytest.fixture(scope="session")
def _fragile(tmp_path_factory):
    preload = [*AVERAGING.preloads, "tests.faults.rogue"]
    with running_federation(tmp_path_factory.mktemp("fragile"), 3, preload) as running:
        running.load(SMALL_ECG)
        yield running


@pytest.fixture
def fragile(_fragile):
    """Three hospitals that tests may harm. Each test finds them all online."""
    eventually(lambda: [each.online for each in _fragile.client.hospitals()] == [True] * 3)
    return _fragile
