import pytest

from tests.tabular import tables


@pytest.fixture(scope="session")
def admissions(federation, tmp_path_factory):
    return tables.load(federation, tmp_path_factory.mktemp("a"), "admissions", tables.admissions())


@pytest.fixture(scope="session")
def two_classes(federation, tmp_path_factory):
    return tables.load(federation, tmp_path_factory.mktemp("b"), "two-classes", tables.scores(2))


@pytest.fixture(scope="session")
def three_classes(federation, tmp_path_factory):
    return tables.load(federation, tmp_path_factory.mktemp("c"), "three-classes", tables.scores(3))
