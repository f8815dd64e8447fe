import pytest

from tests.table.tables import Loader


@pytest.fixture
def load(tmp_path):
    return Loader(tmp_path)
