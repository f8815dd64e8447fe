import pytest

from tests.studies.cohorts import dataset, load_own, patients


@pytest.fixture(scope="session")
def cohort(federation, tmp_path_factory):
    """A simulated table at three hospitals."""
    folder = tmp_path_factory.mktemp("cohort")
    return federation.load(dataset("cohort", patients(1500), folder), hospitals=3)


@pytest.fixture(scope="session")
def own_data(federation, tmp_path_factory):
    """Two hospitals' own tables, of the same patients. The second has few who are 80 or over."""
    first = patients(400, seed=1)
    second = first.assign(age=first.age.where(first.index < 24, first.age.clip(upper=79)))
    frames = {"hospital-1": first, "hospital-2": second}
    return load_own(federation, "own-cohort", frames, tmp_path_factory.mktemp("own"))
