"""What stops `make up` names its cause and its fix, and leaves nothing behind."""

import socket

import pytest

pytestmark = pytest.mark.docker


@pytest.fixture(autouse=True)
def nothing_is_left(fresh):
    before = set(fresh.folder.rglob("*"))
    yield
    assert set(fresh.folder.rglob("*")) == before
    assert fresh.owned("container", "--all") + fresh.owned("volume") + fresh.owned("network") == []


@pytest.mark.parametrize("count", ["0", "51", "five", "-1", "2.5", "18446744073709551621"])
def test_a_number_of_hospitals_out_of_range(fresh, count):
    assert "from 1 to 50" in fresh.refusal("up", HOSPITALS=count)


def test_a_stopped_engine(fresh):
    message = fresh.refusal("up", DOCKER_HOST=f"unix://{fresh.folder}/stopped.sock")
    assert "engine is not running. Start Docker" in message


def test_a_missing_compose_plugin(fresh, docker_answers):
    docker_answers(fresh, "compose", "exit 1")
    message = fresh.refusal("up")
    assert "Compose plugin is missing" in message
    assert "Install it" in message


def test_more_hospitals_than_memory_holds(fresh, docker_answers):
    docker_answers(fresh, "info", f"echo {8 * 2**30}")
    assert "has 8192 MiB. 11 fit: make up HOSPITALS=11" in fresh.refusal("up", HOSPITALS=12)
    assert "12 fit" in fresh.refusal("up", HOSPITALS=20, REFERENCE=0)
    assert "5 fit" in fresh.refusal("up", HOSPITALS=6, RUNTIME="superlink")


def test_a_runtime_that_does_not_exist_or_lacks_its_public_name(fresh):
    assert "Give warm or superlink" in fresh.refusal("up", RUNTIME="ray")
    assert "PUBLIC_HOST=" in fresh.refusal("up", RUNTIME="superlink", PUBLISH="127.0.0.1:9092")


def test_a_busy_port(fresh):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        message = fresh.refusal("up", HOSPITALS=1, PORT=port)
    assert f"Port {port} is in use" in message
    assert "make up PORT=" in message


def test_a_base_image_that_cannot_be_pulled(fresh):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        image = f"127.0.0.1:{deaf.getsockname()[1]}/debian"
        message = fresh.refusal("up", HOSPITALS=1, BASE_IMAGE=image)
    assert f"{image} cannot be pulled" in message
    assert "Set BASE_IMAGE" in message


@pytest.mark.parametrize("target", ["load", "run", "study"])
def test_an_experiment_needs_its_file_and_a_running_stack(fresh, target):
    assert f"make {target} SPEC=" in fresh.refusal(target)
    assert "no file" in fresh.refusal(target, SPEC="absent.yaml")
    assert "make up" in fresh.refusal(target, SPEC="examples/ecg-mitbih.yaml")
