import pytest

from tests.docker.stack import running_stack


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    """Five running hospitals with the default data. A test leaves five running."""
    with running_stack(tmp_path_factory.mktemp("stack"), HOSPITALS=5) as running:
        yield running
