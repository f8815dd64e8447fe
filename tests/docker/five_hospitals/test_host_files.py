"""`make load` and `make run` find the host's files as the `fedward` command does."""

import os

import pytest

from fedward.spec.sources.synthetic_ecg import SyntheticEcgSource
from fedward_data.sources.synthetic_ecg import write_records
from tests.fixtures import eventually

pytestmark = pytest.mark.docker


@pytest.fixture
def records(tmp_path):
    """Records that only their owner may read."""
    folder = tmp_path / "ward 7" / "records"
    folder.mkdir(mode=0o700, parents=True)
    write_records(folder, SyntheticEcgSource(patients=12, minutes=0.5))
    for file in folder.iterdir():
        file.chmod(0o600)
    return folder


@pytest.fixture
def spec(tmp_path):
    def write(name, path):
        file = tmp_path / "my specs" / "trial.yaml"
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"dataset:\n  name: {name}\n  source: {{kind: wfdb, path: '{path}'}}\n")
        file.chmod(0o600)
        return file

    return write


def test_a_source_beside_the_file(stack, records, spec):
    stack.make("load", SPEC=spec("beside", "../ward 7/records"))
    assert "beside" in stack.datasets()


def test_a_source_at_an_absolute_path(stack, records, spec):
    stack.make("load", SPEC=spec("absolute", records))
    assert "absolute" in stack.datasets()


def test_a_source_linked_from_a_relative_data_folder(stack, records, spec, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "linked").symlink_to(records)
    relative = os.path.relpath(data, stack.folder)
    stack.make("load", SPEC=spec("linked", "linked"), FEDWARD_DATA_DIR=relative)
    assert "linked" in stack.datasets()


def test_bad_input_is_refused_and_leaves_nothing(stack, records, spec):
    before = stack.datasets()

    file = spec("bad", "absent")
    assert f"looked for {file.parent}/absent" in stack.refusal("load", SPEC=file)
    assert not (file.parent / "absent").exists()
    assert not (stack.folder / "data").exists()

    assert "make load SPEC=" in stack.refusal("run", SPEC=file)

    file.write_text(file.read_text() + "hospitls: 5\n")
    assert 'Did you mean "hospitals"?' in stack.refusal("load", SPEC=file)

    os.truncate(records / "s0007.dat", 100)
    message = stack.refusal("load", SPEC=spec("bad", records))
    assert "s0007" in message
    assert "truncated" in message

    assert stack.datasets() == before
    assert stack.inside("hospital-1", "ls -A /fedward/inbox").stdout == ""


def test_a_run_starts_from_a_model_beside_the_file(stack, tmp_path):
    first = stack.api("runs", {"dataset": "synthetic-ecg", "rounds": 1})["id"]
    [trained] = stack.rounds(first)
    (tmp_path / "first.model").write_bytes(stack.request("GET", f"runs/{first}/model").content)
    (file := tmp_path / "again.yaml").write_text(
        "dataset: {name: synthetic-ecg, source: synthetic-ecg}\n"
        "run: {start_from: {model: first.model}, evaluate_only: test}\n"
    )

    done = stack.make("run", SPEC=file)

    assert f"{trained['metrics']['auroc']:.3f}" in done.stdout
    assert stack.rounds(first + 1)[-1]["model_sha256"] == trained["model_sha256"]


def test_own_data_reaches_one_hospital_under_its_policy(stack, records, spec):
    file = spec("own", records)
    assert "not running" in stack.refusal("hospital-load", HOSPITAL="hospital-6", SPEC=file)

    stack.make("hospital-load", HOSPITAL="hospital-2", SPEC=file)

    held = "psql -Atc \"SELECT count(*) FROM datasets WHERE name = 'own'\""
    sites = ("hospital-1", "hospital-2", "reference")
    assert [int(stack.inside(site, held).stdout) for site in sites] == [0, 1, 0]

    (stack.folder / "policies/hospital-2/policy.yaml").write_text("releases: [counts]\n")
    eventually(lambda: "own" in stack.datasets())
    run = stack.api("runs", {"dataset": "own", "rounds": 1})["id"]
    eventually(lambda: stack.api(f"runs/{run}")["status"] == "failed", seconds=300)
    reason = stack.api(f"runs/{run}")["reason"]
    assert "hospital-2" in reason
    assert "weights" in reason
