"""Which tests can run on this machine, and the fixtures that every folder shares."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

import fedward_hospital  # noqa: F401  (before NumPy, whose threads it fixes as at a hospital)

# isort: split
from fedward.spec.experiment import data_dir

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.fixtures"]

RUN_ALL = os.environ.get("FEDWARD_TEST_ALL") == "1"
EXTRA_FEDERATIONS = {"clocked", "plugged"}
"""Each takes many seconds to start, so a test that needs one counts as slow."""


def reasons_to_skip():
    """With FEDWARD_TEST_ALL=1 nothing is skipped: a test that lacks something fails."""
    if RUN_ALL:
        return {}
    reasons = {
        "docker": "builds an image and starts containers; set FEDWARD_TEST_ALL=1 to run it",
        "slow": "takes long; set FEDWARD_TEST_ALL=1 to run it",
    }
    if not (data_dir() / "mitdb").is_dir():
        reasons["real_data"] = "needs the public data sets in FEDWARD_DATA_DIR"
    if not (data_dir() / "wfdb-samples").is_dir():
        reasons["wfdb_samples"] = "needs wfdb-python's sample-data as FEDWARD_DATA_DIR/wfdb-samples"
    if not find_spec("xgboost"):
        reasons["xgboost"] = "needs xgboost, which is installed on Linux only"
    if os.geteuid():
        reasons["root"] = "only root can mount a small disk"
    if not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        reasons["postgres"] = "needs Debian's postgresql package"
    if not shutil.which("chromium"):
        reasons["browser"] = "needs chromium"
    return reasons


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="add the tests that are marked `full`")
    parser.addoption("--gpu", action="store_true", help="add the tests that need a GPU")


def pytest_collection_modifyitems(config, items):
    for tier in ("full", "gpu"):
        if not config.getoption(tier):
            left_out = [item for item in items if item.get_closest_marker(tier)]
            config.hook.pytest_deselected(items=left_out)
            items[:] = [item for item in items if item not in left_out]
    for item in items:
        if "samples" in item.fixturenames:
            item.add_marker(pytest.mark.wfdb_samples)
        if EXTRA_FEDERATIONS.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    for marker, reason in reasons_to_skip().items():
        for item in items:
            if item.get_closest_marker(marker):
                item.add_marker(pytest.mark.skip(reason=reason))
