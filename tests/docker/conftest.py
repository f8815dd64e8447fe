import os
import shutil

import pytest

from tests.docker.stack import Stack


@pytest.fixture
def fresh(tmp_path):
    """A checkout in which nothing has been started."""
    return Stack(tmp_path)


@pytest.fixture
def docker_answers(tmp_path_factory, monkeypatch):
    """For one test, makes one docker subcommand of a stack run a script instead."""

    def replace(stack, subcommand, script):
        program = tmp_path_factory.mktemp("bin") / "docker"
        real = shutil.which("docker", path=stack.env["PATH"])
        program.write_text(
            f'#!/bin/sh\nif [ "$1" = {subcommand} ]; then {script}; else exec "{real}" "$@"; fi\n'
        )
        program.chmod(0o755)
        monkeypatch.setitem(stack.env, "PATH", f"{program.parent}{os.pathsep}{stack.env['PATH']}")

    return replace
