"""A Docker stack with its own folder, Compose project and port, driven as a user drives it."""

import json
import os
import secrets
import socket
import subprocess
from contextlib import contextmanager

import httpx
from dotenv import dotenv_values

from tests.checkout import copy_project
from tests.fixtures import eventually

# Settings of the caller's own stack and of the `make` that runs the tests.
INHERITED = ("COMPOSE_", "FEDWARD_", "MAKE", "HOSPITALS", "PORT", "REFERENCE", "SPEC", "RUNTIME")


class Stack:
    def __init__(self, folder):
        self.folder = copy_project(folder)
        self.project = f"fedward-test-{secrets.token_hex(4)}"
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(INHERITED)}
        self.env |= {"COMPOSE_PROJECT_NAME": self.project, "PORT": str(port)}

    def command(self, *words, check=True):
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=1200,
        )
        assert not (check and done.returncode), f"{words}\n{done.stdout}\n{done.stderr}"
        return done

    def make(self, target, check=True, **variables):
        settings = (f"{name}={value}" for name, value in variables.items())
        return self.command("make", target, *settings, check=check)

    def refusal(self, target, **variables):
        """What a failing `make` tells the user."""
        done = self.make(target, check=False, **variables)
        assert done.returncode
        assert "Traceback" not in done.stderr
        assert len(done.stderr.splitlines()) <= 8, done.stderr
        return " ".join(done.stderr.split())

    def compose(self, *words):
        return self.command("docker", "compose", *words).stdout

    def inside(self, service, script, check=True):
        words = ("docker", "compose", "exec", "-T", service, "bash", "-c", script)
        return self.command(*words, check=check)

    def owned(self, kind, *options):
        """The ids of this project's containers, volumes or networks."""
        label = f"label=com.docker.compose.project={self.project}"
        return self.command("docker", kind, "ls", "-q", "-f", label, *options).stdout.split()

    def containers(self):
        """What `docker inspect` says of each service."""
        found = self.command("docker", "inspect", *self.owned("container", "--all")).stdout
        return {c["Config"]["Labels"]["com.docker.compose.service"]: c for c in json.loads(found)}

    @property
    def settings(self):
        return dotenv_values(self.folder / ".env")

    def request(self, method, path, **options):
        reply = httpx.request(
            method,
            f"{self.settings['FEDWARD_URL']}/v1/{path}",
            headers={"Authorization": f"Bearer {self.settings['FEDWARD_TOKEN']}"},
            timeout=30,
            verify=False,  # it is plain HTTP, and loading the authorities for each call is slow
            **options,
        )
        assert reply.is_success, reply.text
        return reply

    def api(self, path, body=None):
        return self.request("GET" if body is None else "POST", path, json=body).json()

    def online(self):
        return {h["name"] for h in self.api("hospitals")["items"] if h["online"]}

    def datasets(self):
        return {dataset["name"] for dataset in self.api("datasets")["items"]}

    def rounds(self, run):
        """The rounds of a run, once it has completed."""
        ended = ("completed", "failed", "cancelled")
        eventually(lambda: self.api(f"runs/{run}")["status"] in ended, seconds=300)
        assert (last := self.api(f"runs/{run}"))["status"] == "completed", last
        return self.api(f"runs/{run}/rounds")["items"]

    def remove(self):
        self.make("erase")
        self.command("docker", "image", "rm", f"fedward:{self.project}", check=False)


@contextmanager
def running_stack(folder, **settings):
    """A stack after its first `make up`, whose output is its `greeting`."""
    stack = Stack(folder / "my project")
    try:
        stack.greeting = stack.make("up", **settings).stdout
        yield stack
    finally:
        stack.remove()
