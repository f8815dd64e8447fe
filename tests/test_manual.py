"""The commands that the manual prints, run as they stand. tests/docker runs those of Docker."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.checkout import ROOT, copy_project

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


@pytest.fixture
def environment():
    inherited = {
        key: value for key, value in os.environ.items() if not key.startswith(("FEDWARD_", "MAKE"))
    }
    return inherited | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def run(script, folder, environment):
    done = subprocess.run(
        ["bash", "-euc", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.slow
def test_the_tutorial_the_client_and_the_rest_calls(tmp_path, environment):
    up = ["fedward", "up", "--port", "0"]
    with subprocess.Popen(up, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as federation:
        try:
            assert b"Fedward is up" in federation.stdout.readline()
            run("".join(blocks("docs/tutorial.md", "sh")), tmp_path, environment)
            assert len(list(tmp_path.glob("reports/*/report.html"))) == 1
            (tmp_path / "notebook.py").write_text(blocks("docs/cli.md", "python")[0])
            assert "hospital-5" in run("python notebook.py", tmp_path, environment)
            assert '"model_sha256"' in run(
                blocks("docs/rest.md", "sh")[0], tmp_path / ".fedward", environment
            )
        finally:
            federation.send_signal(signal.SIGINT)


@pytest.mark.slow
def test_a_model_of_ones_own(tmp_path, environment):
    printed = run(blocks("docs/plugins.md", "sh")[0], copy_project(tmp_path), environment)
    assert "round 10, test patients" in printed


@pytest.mark.slow
def test_make_demo_ends_with_a_study_and_its_report(tmp_path, environment):
    """In this environment: tests/test_install.py makes new ones."""
    make = f"make demo VENV='{sys.prefix}' --old-file='{sys.prefix}/.installed'"
    printed = run(make, copy_project(tmp_path), environment)
    report = tmp_path / re.search(r"Report: (.+)", printed)[1]
    assert "This data is generated" in report.read_text()
    assert "Inconclusive" not in printed
    assert "data fetch mitbih" in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    examples = re.findall(r"examples/[\w-]+\.yaml", text)
    benchmarks = [f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.(\w+)", text)]
    assert [file for file in (*examples, *benchmarks) if not (ROOT / file).exists()] == []
