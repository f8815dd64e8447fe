"""What users stored with the release opens whole. `make.py` says how the archives were made."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from fedward_db.engine import open_database
from tests.fixtures import Federation
from tests.released import stored

pytestmark = pytest.mark.parametrize(
    "opened", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)], indirect=True
)

# Another processor or library version changes the last bits of what is computed anew.
COMPUTED = {"rel": 1e-3, "abs": 1e-4}
STORED = {"rel": 1e-9, "abs": 0}


@dataclass
class Opened:
    folder: Path
    federation: Federation
    released: dict
    """The release's answers."""
    today: dict
    """Today's answers to those questions that must be asked before a round is added."""


@pytest.fixture(scope="module")
def opened(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    postgres = request.getfixturevalue("postgres") if request.param == "postgres" else None
    urls, home = stored.unpack(stored.archive_of(request.param), folder, postgres), folder / "home"
    for name, url in urls.items():
        open_database(url, "control" if name == "control" else "shard").dispose()
    today = {"contents": {name: stored.contents(url) for name, url in urls.items()}}
    with stored.started(home, urls) as federation:
        today |= stored.answers(federation, home)
        yield Opened(folder, federation, json.loads((folder / "answers.json").read_text()), today)


def losses(released, today, tolerance, path=""):
    """Where today's answer lacks something of the release's, or differs. It may have more keys."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from losses(value, today[key], tolerance, f"{path} > {key}")
            else:
                yield f"{path} > {key} is gone"
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, pair in enumerate(zip(released, today, strict=True)):
            yield from losses(*pair, tolerance, f"{path} > {index}")
    elif today != released:
        is_close = isinstance(released, float) and today == pytest.approx(
            released, nan_ok=True, **tolerance
        )
        if not is_close:
            yield f"{path} was {released!r:.200}, and is {today!r:.200}"


def assert_kept(released, today, tolerance=STORED):
    assert released
    found = list(losses(released, today, tolerance))
    assert not found, "\n".join(found[:20])


def test_every_row_outlasts_the_migrations(opened):
    assert_kept(opened.released["contents"], opened.today["contents"])


def test_the_api_answers_as_it_did(opened):
    """Its data sets include the one whose bundle was waiting."""
    assert_kept(opened.released["rest"], opened.today["rest"])


def test_the_ledger_and_its_copies_verify(opened):
    assert opened.today["ledger"]["witnesses"]
    assert_kept(opened.released["ledger"], opened.today["ledger"])


def test_a_hospital_remembers_what_it_released_and_spent(opened):
    assert_kept(opened.released["hospital"], opened.today["hospital"])


def test_a_hospital_exports_its_own_models(opened):
    assert_kept(opened.released["held"], opened.today["held"])


def test_model_files_predict_as_they_did(opened):
    assert_kept(opened.released["predictions"], stored.predictions(opened.folder), COMPUTED)


@pytest.mark.parametrize("name", stored.CONTINUED)
def test_a_run_goes_on_as_it_would_have(opened, name):
    """The next model depends on the strategy's state, the control variates and personal layers."""
    added = stored.next_round(opened.federation, name)
    assert_kept(opened.released["next"][name], added, COMPUTED)


def test_the_ledger_goes_on_and_no_run_id_is_used_again(opened):
    run, _ = opened.federation.train("ward", model={"name": "forest", "trees": 1})
    assert run.id == opened.released["next_id"]
    verdict = stored.ledger_verdict(opened.folder / "home")
    assert verdict["entries"] > opened.released["ledger"]["entries"]
    assert opened.federation.http.get("/v1/ledger/status").json()["ok"]
