"""Headless Chromium, as Debian ships it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

from fedward.client import Client


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def login_link(client: Client) -> str:
    return f"{client.url}/#token={client.http.headers['Authorization'].removeprefix('Bearer ')}"
