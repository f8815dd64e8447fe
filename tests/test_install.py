"""The distribution works on its own, far from the checkout."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.checkout import ROOT, copy_project

pytestmark = pytest.mark.slow

UV = (sys.executable, "-m", "uv", "--quiet")
EXPERIMENT = """
hospitals: 2
dataset:
  name: synthetic-ecg
  source: {kind: synthetic-ecg, patients: 12, minutes: 1}
run: {rounds: 2}
"""


def output(*words, cwd):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "FEDWARD_"))}
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return copy_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def wheel(project, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    output(*UV, "build", "--out-dir", dist, cwd=project)  # by way of the source archive
    return next(dist.glob("*.whl"))


@pytest.fixture(scope="module")
def git_url(project):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    output("git", "init", cwd=project)
    output("git", "add", "--all", cwd=project)
    output("git", *author, "commit", "--no-gpg-sign", "--message", "Copy", cwd=project)
    return f"git+{project.as_uri()}"


def test_the_wheel_holds_every_file_of_every_package(project, wheel):
    expected = {
        file.relative_to(marker.parents[1]).as_posix()
        for marker in project.rglob("py.typed")
        for file in marker.parent.rglob("*")
        if file.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_an_install_from_git_holds_what_the_wheel_holds(git_url, wheel, tmp_path):
    install = ("pip", "install", "--python", sys.executable, "--no-deps", "--target", "installed")
    output(*UV, *install, git_url, cwd=tmp_path)
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if not name.endswith("/RECORD"):  # the installer adds to it
                assert (tmp_path / "installed" / name).read_bytes() == archive.read(name), name


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git_url", marks=pytest.mark.full)])
def test_simulate_runs_when_installed_from(origin, request, tmp_path):
    output(*UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    install = ("pip", "install", "--python", "venv", "--constraint", ROOT / "constraints.txt")
    output(*UV, *install, request.getfixturevalue(origin), cwd=tmp_path)
    (tmp_path / "experiment.yaml").write_text(EXPERIMENT)

    fedward = tmp_path / "venv/bin/fedward"
    result = json.loads(output(fedward, "simulate", "experiment.yaml", "--json", cwd=tmp_path))

    assert result["run"]["status"] == "completed"
    assert [each["round"] for each in result["rounds"]] == [1, 2]
