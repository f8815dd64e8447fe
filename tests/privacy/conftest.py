import pytest

from tests.fixtures import federation_in_process
from tests.privacy.sites import LOGISTIC, with_markers
from tests.privacy.wiretap import tap
from tests.table.tables import ward
from tests.table.test_own_data import load_everywhere


@pytest.fixture(scope="session")
def tapped(tmp_path_factory):
    """Four hospitals, each with a table of its own named "own". The first holds markers."""
    with federation_in_process(tmp_path_factory.mktemp("tapped"), 4, wrap=tap) as federation:
        tables = {
            f"hospital-{n}": with_markers(ward(rows, seed=n), n, planted=n == 1)
            for n, rows in enumerate((1600, 200, 300, 240), 1)
        }
        options = {"patient": "mrn", "groups": ["sex", "unit"], "ignore": ["doctor"]}
        load_everywhere(federation, tmp_path_factory.mktemp("tables"), "own", tables, **options)
        yield federation


@pytest.fixture
def set_policy(tapped):
    files = []

    def write(site, text):
        files.append(tapped.site(site).settings.policy)
        files[-1].parent.mkdir(exist_ok=True)
        files[-1].write_text(text)

    yield write
    for file in files:
        file.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def plain(tapped):
    """A run without any protection."""
    return tapped.train("own", **LOGISTIC)[0]
