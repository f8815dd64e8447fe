import pytest

from tests.docker.stack import Stack


@pytest.fixture
def fresh(tmp_path):
    """A checkout in which nothing has been started."""
    return Stack(tmp_path)


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Five running hospitals with the default data. A test leaves five running."""
    stack = Stack(tmp_path_factory.mktemp("stack") / "my project")
    try:
        stack.greeting = stack.make("up", HOSPITALS=5).stdout
        yield stack
    finally:
        stack.remove()
