"""How each service starts: its settings from the environment, its log, and its end."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fedward.errors import FedwardError


class ServiceSettings(BaseSettings):
    """What every service reads from its `FEDWARD_` environment variables."""

    model_config = SettingsConfigDict(env_prefix="FEDWARD_", env_ignore_empty=True)

    plugins: Path | None = None
    lifeline: bool = False
    """End when standard input closes, as it does when the launcher dies."""


Settings = TypeVar("Settings", bound=ServiceSettings)


def run_service(settings: type[Settings], serve: Callable[[Settings], None]) -> None:
    """Set up logging, read the settings and serve. A `FedwardError` becomes the exit message."""
    # Once it has freed a block this large, glibc keeps twice as much for reuse (see mallopt(3)).
    # Or each message's copies of the model would be paged in anew, which takes longer than copying.
    bytes(16 * 2**20)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    for package in ("fedward_control", "fedward_aggregator", "fedward_hospital"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        values = settings()
    except ValidationError as error:
        lines = [f"FEDWARD_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors()]
        sys.exit("\n".join(lines))
    try:
        serve(values)
    except FedwardError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def end_after(wait: Callable[[], object] = lambda: os.read(0, 1)) -> None:
    """End this process once `wait` returns; by default, when standard input closes."""

    def watch() -> None:
        wait()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def one_line(text: str, limit: int = 1000) -> str:
    """Another party's text, made safe for a log or a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:limit])
