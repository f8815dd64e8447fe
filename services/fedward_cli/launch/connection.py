"""Reaching a federation's stored results, whether or not it is running."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dotenv import dotenv_values

from fedward.client import Client, UnreachableError, default_home


@contextmanager
def federation(home: Path | None) -> Iterator[Client]:
    """The running federation. Of an embedded one that has stopped, as after `fedward simulate`,
    control alone is started for the while."""
    client, root = Client.find(home), home or default_home()
    try:
        client.request("GET", "/healthz")
    except UnreachableError:
        if client.url != dotenv_values(root / ".env").get("FEDWARD_URL"):
            raise
    else:
        yield client
        return
    from fedward_cli.launch.embedded import embedded

    with embedded(root) as stopped:
        stopped.start_control()
        stopped.wait_until_online()
        yield stopped.client
