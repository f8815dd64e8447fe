import pytest

from tests.tabular import tables


@pytest.fixture(scope="session")
def wards(federation, tmp_path_factory):
    """Five hospitals that differ in size, age and prevalence."""
    return tables.load(
        federation, tmp_path_factory.mktemp("wards"), "wards", tables.admissions(4000)
    )
