import pytest

from tests.docker.stack import Stack


@pytest.fixture
def fresh(tmp_path):
    """A checkout in which nothing has been started."""
    return Stack(tmp_path)


def started(folder, **settings):
    stack = Stack(folder / "my project")
    try:
        stack.greeting = stack.make("up", **settings).stdout
        yield stack
    finally:
        stack.remove()


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Five running hospitals with the default data. A test leaves five running."""
    yield from started(tmp_path_factory.mktemp("stack"), HOSPITALS=5)


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """One hospital, for the tests that start containers again and again."""
    yield from started(tmp_path_factory.mktemp("small"), HOSPITALS=1, REFERENCE=0)
