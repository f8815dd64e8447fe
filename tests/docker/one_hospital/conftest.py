import pytest

from tests.docker.stack import running_stack


@pytest.fixture(scope="package")
def small(tmp_path_factory):
    """One running hospital with the default data, which is how a test leaves it."""
    with running_stack(tmp_path_factory.mktemp("small"), HOSPITALS=1, REFERENCE=0) as running:
        yield running
