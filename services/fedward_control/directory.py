"""The hospitals: who is online, and what each last said that it holds."""

import time
from threading import Lock

from sqlalchemy import Engine, delete, insert, select

from fedward.api.hospitals import Advert, Dataset, Hospital
from fedward.dataset import REFERENCE, Headcount, Holding, hospital_order
from fedward.errors import unknown
from fedward.protocol.control import Heartbeat
from fedward.stats.summary import ratio
from fedward_control.errors import NotFoundError
from fedward_db.control.tables import hospitals

SILENCE_SECONDS = 5
"""With no heartbeat for this long, the aggregator is gone, and so no hospital is online."""
LOAD_HINT = "Load it with `make load SPEC=FILE` or `fedward load FILE`."


class Directory:
    """The members' adverts, which are stored, and who is online, which is not."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = Lock()
        with engine.connect() as connection:
            rows = connection.execute(select(hospitals)).all()
        self._known = {row.name: (row.digest, Advert(**row.advert)) for row in rows}
        self._online: set[str] = set()
        self._last_heartbeat = -float(SILENCE_SECONDS)

    def record_heartbeat(self, heartbeat: Heartbeat) -> list[str]:
        """Take in a heartbeat, and return the hospitals whose adverts are outdated."""
        with self._lock:
            known = {name: self._known.get(name, ("", Advert())) for name in heartbeat.members}
            for name in heartbeat.adverts.keys() & known.keys():
                known[name] = heartbeat.online[name], heartbeat.adverts[name]
            self._store(known)
            current = {name for name in known if known[name][0] == heartbeat.online.get(name)}
            # A hospital stays online while its new advert is on the way.
            self._online = current | (self._online & heartbeat.online.keys())
            self._last_heartbeat = time.monotonic()
            return list(heartbeat.online.keys() & known.keys() - current)

    @property
    def aggregator_online(self) -> bool:
        """Whether its last heartbeat is recent."""
        return time.monotonic() - self._last_heartbeat < SILENCE_SECONDS

    def sites(self) -> dict[str, Hospital]:
        """In order, the reference site among them."""
        known, online = self._known, self._online if self.aggregator_online else set()
        return {
            name: Hospital(name=name, online=name in online, **dict(known[name][1]))
            for name in sorted(known, key=hospital_order)
        }

    def datasets(self) -> dict[str, Dataset]:
        """By name, each data set that a hospital holds."""
        holders: dict[str, dict[str, Holding]] = {}
        for site in self.sites().values():
            for holding in site.datasets:
                holders.setdefault(holding.name, {})[site.name] = holding
        return {
            name: _dataset(name, holders[name])
            for name in sorted(holders)
            if holders[name].keys() != {REFERENCE}
        }

    def dataset(self, name: str) -> Dataset:
        """The data set of this name, or else an error that says how to load it."""
        datasets = self.datasets()
        if name not in datasets:
            raise NotFoundError(f"{unknown('data set', name, datasets)} {LOAD_HINT}")
        return datasets[name]

    def _store(self, known: dict[str, tuple[str, Advert]]) -> None:
        new = {(name, digest) for name, (digest, _) in known.items()}
        old = {(name, digest) for name, (digest, _) in self._known.items()}
        changed = {name for name, _ in new ^ old}
        if changed:
            with self._engine.begin() as connection:
                connection.execute(delete(hospitals).where(hospitals.c.name.in_(changed)))
                for name in changed & known.keys():
                    digest, advert = known[name]
                    row = {"name": name, "digest": digest, "advert": advert.model_dump(mode="json")}
                    connection.execute(insert(hospitals), row)
            self._known = known


def _dataset(name: str, holders: dict[str, Holding]) -> Dataset:
    """The first hospital is in every split, so its shard tells which others are current."""
    first = next(holding for site, holding in holders.items() if site != REFERENCE)
    current = {site: each for site, each in holders.items() if each.split_id == first.split_id}
    reference = current.pop(REFERENCE, None)
    return Dataset(
        **dict(first.description),
        name=name,
        simulated=first.simulated,
        total=_total([holding.total for holding in current.values()]),
        hospitals=current,
        missing_at=[site for site in first.sites if site not in (*current, REFERENCE)],
        reference=reference,
    )


def _sum(counts: list[int | None]) -> int | None:
    """Unknown if any hospital withholds its count."""
    return None if None in counts else sum(filter(None, counts))


def _total(headcounts: list[Headcount]) -> Headcount:
    patients = _sum([each.patients for each in headcounts])
    examples = _sum([each.examples for each in headcounts])
    positives = _sum([each.positives for each in headcounts])
    prevalence = None if positives is None else ratio(positives, examples or 0)
    return Headcount(
        patients=patients, examples=examples, positives=positives, prevalence=prevalence
    )
