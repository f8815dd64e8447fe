"""A second `make up` keeps what is stored, and builds and loads only after a change."""

import pytest

pytestmark = pytest.mark.docker

DEFAULTS = {"synthetic-ecg", "synthetic-icu"}


def experiment(name):
    source = "{kind: synthetic-ecg, patients: 12, minutes: 0.5}"
    return f"dataset: {{name: {name}, source: {source}}}"


def image(stack):
    """Its id, and when it was last tagged, which even a build from the cache does anew."""
    inspect = ("docker", "image", "inspect", "--format", "{{.Id}} {{json .Metadata.LastTagTime}}")
    return stack.command(*inspect, f"fedward:{stack.project}").stdout.split()


def test_shards_and_runs_outlive_the_containers_and_nothing_is_built_or_loaded(small, tmp_path):
    (file := tmp_path / "kept.yaml").write_text(experiment("synthetic-kept"))
    small.make("load", SPEC=file)
    run = small.api("runs", {"dataset": "synthetic-icu", "rounds": 1})["id"]
    stored, datasets, built = small.rounds(run), small.api("datasets"), image(small)

    small.make("down")
    assert small.owned("container", "--all") == []
    (small.folder / "pyproject.toml").touch()
    (small.folder / "docs/new.md").write_text("This is no part of the image.")
    (small.folder / "fedward/__pycache__").mkdir()
    (small.folder / "fedward/__pycache__/errors.pyc").write_text("Nor is this.")
    done = small.make("up")

    assert image(small) == built
    assert "Loaded" not in done.stderr
    assert small.online() == {"hospital-1"}
    assert small.api("datasets") == datasets
    assert small.rounds(run) == stored
    small.api(f"runs/{run}/rounds", {"count": 1})
    first, _ = small.rounds(run)
    assert [first] == stored


def test_a_replaced_default_stays_replaced_and_an_unloaded_one_comes_back(small, tmp_path):
    (file := tmp_path / "mine.yaml").write_text(experiment("synthetic-ecg"))
    small.make("load", SPEC=file)
    mine = small.api("datasets/synthetic-ecg")
    small.make("up")
    assert small.api("datasets/synthetic-ecg") == mine

    small.make("unload", DATASET="synthetic-ecg")
    assert "synthetic-ecg" not in small.datasets()
    assert 'Loaded "synthetic-ecg"' in small.make("up").stderr
    assert small.datasets() >= DEFAULTS


def test_a_hospital_that_lost_its_database_gets_the_defaults_again(small):
    small.compose("rm", "--stop", "--force", "hospital-1")
    small.command("docker", "volume", "rm", f"{small.project}_hospital-1-db")
    small.make("up")
    held = small.inside("hospital-1", "psql -Atc 'SELECT name FROM datasets'").stdout.split()
    assert set(held) >= DEFAULTS


@pytest.mark.full
def test_erased_volumes_get_the_defaults_again_from_the_same_image(small):
    built = image(small)
    small.make("erase")
    small.make("up", HOSPITALS=1, REFERENCE=0)
    assert small.datasets() >= DEFAULTS
    assert image(small) == built


def test_another_number_of_hospitals_splits_again_and_keeps_runs(small):
    def one_round():
        run = small.api("runs", {"dataset": "synthetic-icu", "model": "tree"})["id"]
        return run, small.rounds(run)[0]

    def positives(result):
        return result["metrics"]["tp"] + result["metrics"]["fn"]

    run, of_one = one_round()
    try:
        small.make("up", HOSPITALS=2)
        assert small.online() == {"hospital-1", "hospital-2"}
        assert small.rounds(run) == [of_one]
        _, of_two = one_round()
        assert set(of_two["by_hospital"]) == {"hospital-1", "hospital-2"}
        assert positives(of_two) == positives(of_one)
    finally:
        small.make("up", HOSPITALS=1)
    assert "hospital-2" not in small.containers()
    assert one_round()[1]["model_sha256"] == of_one["model_sha256"]


def test_a_change_of_the_source_reaches_the_containers_and_the_default_data(small):
    old, _ = image(small)
    [defaults] = small.folder.glob("services/**/defaults")
    (defaults / "extra.yaml").write_text(experiment("synthetic-extra"))

    small.make("up")

    new, _ = image(small)
    assert new != old
    assert {container["Image"] for container in small.containers().values()} == {new}
    assert "synthetic-extra" in small.datasets()


class TestWhatStartsABuild:
    """The build is made to fail here, which shows that it began and costs nothing."""

    @pytest.fixture
    def copy(self, small, fresh, docker_answers):
        """A second checkout, with the files and the image of the first."""
        small.command("cp", "-R", ".", fresh.folder)
        tag = f"fedward:{fresh.project}"
        small.command("docker", "tag", f"fedward:{small.project}", tag)
        docker_answers(fresh, "build", "exit 1")
        docker_answers(fresh, "run", "echo No build. >&2; exit 1")
        yield fresh
        small.command("docker", "image", "rm", tag, check=False)

    def test_no_change_starts_none(self, copy):
        assert "No build." in copy.refusal("up")

    @pytest.mark.parametrize(
        "change",
        [
            "echo >>fedward/errors.py",
            "touch fedward/new.py",
            "rm fedward/errors.py",
            "mv fedward/errors.py fedward/errorz.py",
            "echo >>Dockerfile",
            "echo >>constraints.txt",
            "echo >>docker/entry/start-tool",
            "docker image rm fedward:$COMPOSE_PROJECT_NAME",
        ],
    )
    def test_a_change_of_a_file_or_a_lost_image(self, copy, change):
        copy.command("bash", "-c", change)
        assert "could not be built" in copy.refusal("up")

    def test_another_build_argument(self, copy):
        assert "could not be built" in copy.refusal("up", TORCH_BACKEND="cu130")
        assert "could not be built" in copy.refusal("up", BASE_IMAGE=f"fedward:{copy.project}")
