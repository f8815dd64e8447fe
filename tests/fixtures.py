"""Real parts for tests: the public data, a Postgres server and a running federation."""

import pytest

from fedward.spec.experiment import data_dir


@pytest.fixture(scope="session")
def real_data():
    return data_dir()
