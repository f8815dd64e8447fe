"""Which hospitals belong to the federation, which are connected, and what they hold."""

import hashlib
from dataclasses import dataclass
from threading import Event

from fedward.api.hospitals import Advert


@dataclass(frozen=True)
class Presence:
    node: int
    advert: Advert
    digest: str


class Roster:
    """One thread changes it. It replaces its values whole, so any thread can read them."""

    def __init__(self) -> None:
        self.members: list[str] = []
        self.online: dict[str, Presence] = {}
        self.changed = Event()

    def admit(self, members: list[str]) -> None:
        if sorted(members) != self.members:
            self.members = sorted(members)
            self.changed.set()

    def connect(self, name: str, node: int, advert: Advert) -> None:
        digest = hashlib.sha256(advert.model_dump_json().encode()).hexdigest()[:16]
        self.online = self.online | {name: Presence(node, advert, digest)}
        self.changed.set()

    def disconnect(self, name: str) -> None:
        self.online = {other: each for other, each in self.online.items() if other != name}
        self.changed.set()
