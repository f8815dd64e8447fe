import pytest

from tests.icu.mimic import Mimic


@pytest.fixture
def mimic(tmp_path):
    return Mimic(tmp_path)
