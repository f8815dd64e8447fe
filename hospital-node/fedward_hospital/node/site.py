"""One hospital: its database, its inbox, and a cache whose loss changes no result."""

import logging
import mmap
import os
import platform
import sys
import traceback
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel
from sqlalchemy import select

from fedward import __version__
from fedward.api.hospitals import Advert, Machine
from fedward.dataset import Holding, Placement
from fedward.errors import FedwardError
from fedward.link.identity import Identity
from fedward_data.shard.inbox import arrivals, has_deliveries, import_bundle, remove_dataset
from fedward_data.shard.reader import Shard
from fedward_db.engine import disk_is_full, open_database
from fedward_db.shard import tables
from fedward_hospital.release.advert import Headcounts
from fedward_hospital.release.policy import policy_for

Value = TypeVar("Value")

MAX_BYTES = 128 * 2**20
MAPPED_SHARE = 1 / 16
"""What a byte in a mapped file counts as: the system can page it out, but it takes up disk."""
IN_USE = 16
"""So many of the latest entries stay whatever their size, or each round would make them anew."""


class Cache:
    """Values by key. Beyond `max_bytes`, the least recently used ones go."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._values: dict[Hashable, Any] = {}
        self._sizes: dict[Hashable, float] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value under `key`, which `make` gives if there is none."""
        is_new = key not in self._values
        value: Value = make() if is_new else self._values.pop(key)
        self._values[key] = value
        self._sizes.pop(key, None)  # its user may add to it, so it is measured again
        if is_new:
            self._evict()
        return value

    def _evict(self) -> None:
        for key in self._values.keys() - self._sizes.keys():
            self._sizes[key] = size_of(self._values[key])
        total = sum(self._sizes.values())
        for key in list(self._values)[:-IN_USE]:
            if total > self._max_bytes:
                total -= self._sizes.pop(key)
                del self._values[key]
        self._sizes.pop(next(reversed(self._values)))


def size_of(value: Any) -> float:
    """About how many bytes a value holds. Of a plain object's attributes, only arrays count."""
    if isinstance(value, np.ndarray):
        owner: Any = value
        while isinstance(owner, np.ndarray):
            owner = owner.base
        is_mapped = isinstance(getattr(owner, "obj", None), mmap.mmap)
        return value.nbytes * (MAPPED_SHARE if is_mapped else 1)
    if isinstance(value, dict):
        parts = [*value, *value.values()]
    elif isinstance(value, list | tuple):
        parts = list(value)
    elif is_dataclass(value):
        parts = [getattr(value, field.name) for field in fields(value)]
    else:
        parts = [v for v in getattr(value, "__dict__", {}).values() if isinstance(v, np.ndarray)]
    return sys.getsizeof(value) + sum(map(size_of, parts))


log = logging.getLogger(__name__)


class SiteSettings(BaseModel):
    """Where a hospital keeps things. Large inputs are mapped from the disk of `inbox`."""

    identity: Path
    database_url: str
    inbox: Path
    policy: Path | None = None
    shares_machine: bool = False


class Site:
    """The shards in a hospital's database, and its cache of what was made from them."""

    def __init__(self, settings: SiteSettings) -> None:
        self.settings = settings
        self.identity = Identity.read(settings.identity)
        self.name = self.identity.name
        self.engine = open_database(settings.database_url, "shard")
        self._problems: dict[str, str] = {}
        self.forget()

    def forget(self) -> None:
        """Memory is only a cache: this changes no result."""
        self.cache = Cache()
        self.shards: dict[str, Shard] = {}
        self._reopen()

    def _reopen(self) -> None:
        """A shard that has not changed keeps what was read of it."""
        with self.engine.connect() as connection:
            rows = connection.execute(select(tables.datasets).order_by("name")).all()
        held, self.shards = self.shards, {}
        for row in rows:
            shard, old = Shard(self.engine, row.id, Placement(**row.placement)), held.get(row.name)
            same = old and (old.dataset, old.placement) == (shard.dataset, shard.placement)
            self.shards[row.name] = old if old and same else shard

    def advert(self) -> Advert:
        """What the hospital holds, as far as its policy lets it say."""
        holdings: list[Holding] = []
        problems = dict(self._problems)
        for name, shard in self.shards.items():
            try:
                holdings.append(Headcounts(shard).under(policy_for(shard, self.settings.policy)))
            except FedwardError as error:
                problems[name] = str(error)
        machine = Machine(cores=os.cpu_count() or 1, shared=self.settings.shares_machine)
        return Advert(datasets=holdings, problems=problems, versions=_versions(), machine=machine)

    def take_deliveries(self) -> bool:
        """Import what is in the inbox, and say whether there was anything."""
        if not has_deliveries(self.settings.inbox):
            return False
        changed = False
        for note in self.settings.inbox.glob("*.remove"):
            shard = self.shards.get(note.stem)
            if shard and shard.placement.sha256 == note.read_text():
                with self.engine.begin() as connection:
                    remove_dataset(connection, note.stem)
                changed = True
                log.info('%s: removed "%s"', self.name, note.stem)
            note.unlink()
        for bundle in arrivals(self.settings.inbox):
            changed = True
            try:
                placement = import_bundle(self.engine, bundle)
            except Exception as error:
                reason = self._problems[bundle.stem] = safe_reason(error)
                log.error('%s: could not import "%s": %s', self.name, bundle.stem, reason)
                bundle.replace(bundle.with_suffix(".rejected"))
            else:
                self._problems.pop(bundle.stem, None)
                log.info('%s: imported "%s" (%.12s)', self.name, placement.name, placement.sha256)
                bundle.unlink()
                bundle.with_suffix(".rejected").unlink(missing_ok=True)
        if changed:
            self.cache = Cache()
            self._reopen()
        return changed


def safe_reason(error: Exception, quote: bool = False) -> str:
    """Why something failed. A library's message may hold a patient's data, so it needs `quote`."""
    if isinstance(error, FedwardError):
        return str(error)
    if disk_is_full(error):
        return "its disk is full"
    place = traceback.extract_tb(error.__traceback__)[-1]
    reason = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    return f"{reason}: {error}" if quote else reason


@cache
def _versions() -> dict[str, str]:
    libraries = {
        name: version(name) for name in ("torch", "numpy", "scipy", "scikit-learn", "flwr")
    }
    return {"fedward": __version__, "python": platform.python_version(), **libraries}
