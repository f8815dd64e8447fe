"""What the ledger costs, on SQLite and in one process: for a tree, for a round, and as it grows."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
from sqlalchemy import func, insert

from fedward.ledger import entries
from fedward.ledger.chain import Chain
from fedward.ledger.entries import Signer, is_signed
from fedward.ledger.messages import LedgerUpdate
from fedward.link.identity import AGGREGATOR, Identity
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import Forest, Schema
from fedward.payload import Payload
from fedward_control.runs import ledger
from fedward_db.control.tables import runs
from fedward_db.engine import open_database
from fedward_db.ledger import parsed
from fedward_hospital.methods.forest.growing import Grower
from fedward_hospital.methods.training_set import TrainingSet
from fedward_hospital.store.ledger_copy import LedgerCopy

SCHEMA = Schema(inputs=4, classes=2, digest=bytes(32))


@dataclass
class Parties:
    """A publisher, the aggregator, control and a reader, which take turns."""

    folder: Path
    of_run: dict = field(default_factory=dict)

    def __post_init__(self) -> None:
        authority = Identity.new_authority()
        names = (AGGREGATOR, "publisher", "reader")
        self.aggregator, self.publisher, reader = (Signer(authority.issue(n)) for n in names)
        self.control = open_database(f"sqlite:///{self.folder}/control", "control")
        self.copy = LedgerCopy(open_database(f"sqlite:///{self.folder}/shard", "shard"), reader)
        self.chain, self.copied = Chain(authority.ca), 0
        self.chain.append(self.aggregator.introduction, self.publisher.introduction)

    def begin(self, quota: int) -> None:
        run = {"key": "", "dataset": "", "plan": {}, "status": "", "rounds": 1, "attempts": 0}
        run |= {"completed_rounds": 0, "created_at": func.now(), "updated_at": func.now()}
        with self.control.begin() as connection:
            id = connection.scalar(insert(runs).values(run).returning(runs.c.id))
        self.of_run = {"run": id, "run_key": uuid4().hex}
        start = entries.RunStart(
            **self.of_run, dataset="d", shards={}, spec={}, publishers=["publisher"], quota=quota
        )
        self.chain.run_states.clear()
        self.chain.append(self.aggregator.sign(start))

    def publish(self, forest: Forest) -> bytes:
        hashes = [tree.sha256() for tree in forest]
        for id, sha256 in enumerate(hashes):
            place = {"sha256": sha256, "location": entries.tree_location(sha256)}
            publication = entries.Publication(**self.of_run, round=1, id=id, **place)
            self.chain.append(self.publisher.sign(publication))
        received = Payload.from_bytes(Payload(arrays=forest.tensors()).to_bytes()).arrays
        files = {
            tree.sha256(): np.frombuffer(Payload(arrays=tree.tensors()).to_bytes(), np.uint8)
            for tree in Forest.checked(received, SCHEMA)
        }
        return Payload(arrays=files).to_bytes()

    def seal(self, trees: bytes = b"") -> None:
        run_state = self.chain.run_states[self.of_run["run"]]
        five = [f"hospital-{k}" for k in range(5)]
        end = entries.RoundEnd(
            **self.of_run,
            round=run_state.rounds + 1,
            follows=self.chain.head,
            at="",
            spec_sha256=run_state.spec_sha256,
            trained_at=five,
            evaluated_at=five,
            model_sha256=entries.ORIGIN,
            parts={},
            revoked=[],
        )
        self.chain.append(self.aggregator.sign(end))
        added = entries.ENTRIES.dump_json(self.chain.added)
        with self.control.begin() as connection:
            ledger.append_round(connection, self.of_run["run"], added, trees)
        self.chain = self.chain.branch()

    def share(self) -> None:
        is_signed.cache_clear()  # the reader would be another process
        with self.control.connect() as connection:
            new = parsed(ledger.stored(connection).entries_from(self.copied, 10**6))
        news = LedgerUpdate(length=self.chain.length, head=self.chain.head, entries=new)
        self.copied = self.copy.follow(news).length
        assert self.copied == self.chain.length

    def fetch(self, hashes: list[str]) -> None:
        with self.control.connect() as connection:
            for sha256 in hashes:
                arrays = Payload.from_bytes(ledger.read_tree(connection, sha256)).arrays
                assert Forest.checked(arrays, SCHEMA).sha256() == sha256


def grown(trees: int) -> Forest:
    """Of about 600 nodes each."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, SCHEMA.inputs)).astype(np.float32)
    labels = (inputs[:, 0] + rng.normal(size=len(inputs)) > 0).astype(np.int64)
    data = TrainingSet(inputs, labels, np.arange(len(labels)), None)
    grower = Grower(data, SCHEMA, ForestOptions(min_leaf=1, column_share=0.5), 1)
    return Forest.joined([grower.grow(each) for each in rng.spawn(trees)])


def main(parties: Parties) -> None:
    trees = list(grown(512))
    for count in (8, 32, 128, 512):
        forest = Forest.joined(trees[:count])
        parties.begin(count)
        started = time.perf_counter()
        parties.seal(parties.publish(forest))
        parties.share()
        published = time.perf_counter()
        parties.fetch([tree.sha256() for tree in forest])
        each = [1000 * s / count for s in (published - started, time.perf_counter() - published)]
        print(f"{count} trees: {each[0]:.2f} ms to publish one, {each[1]:.2f} ms to fetch one")

    sealing, sharing = [], []
    for run in range(1, 501):
        parties.begin(0)
        for _ in range(10):
            started = time.perf_counter()
            parties.seal()
            sealing.append(time.perf_counter() - started)
        started = time.perf_counter()
        parties.share()
        sharing.append(time.perf_counter() - started)
        if run in (20, 500):
            print(
                f"after {run} runs: {1000 * median(sealing[-200:]):.2f} ms to record a round, "
                f"{1000 * median(sharing[-20:]):.1f} ms for a hospital to copy a run of ten"
            )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Parties(Path(folder)))
