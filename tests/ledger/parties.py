"""A federation's signers, and honest ledgers to tamper with."""

from dataclasses import dataclass

from fedward.dataset import hospital_names
from fedward.ledger.chain import Chain
from fedward.ledger.entries import (
    ORIGIN,
    Entry,
    Publication,
    RoundEnd,
    RunStart,
    Signer,
    Statement,
    Verdict,
    sha256,
    tree_location,
)
from fedward.ledger.messages import LedgerUpdate
from fedward.link.identity import AGGREGATOR, Identity

AUTHORITY = Identity.new_authority()
HOSPITALS = hospital_names(5)
SIGNERS = {name: Signer(AUTHORITY.issue(name)) for name in (AGGREGATOR, *HOSPITALS, "outsider")}


@dataclass
class Writer:
    """Writes one run as its parties would."""

    chain: Chain
    run: int = 1

    @classmethod
    def begun(cls, chain=None, run=1, quota=2):
        writer = cls(chain or Chain(AUTHORITY.ca), run)
        if not writer.chain.keys:
            writer.chain.append(*(signer.introduction for signer in SIGNERS.values()))
        start = RunStart(
            **writer.of_run, dataset="d", shards={}, spec={}, publishers=HOSPITALS, quota=quota
        )
        writer.chain.append(SIGNERS[AGGREGATOR].sign(start))
        return writer

    @property
    def run_state(self):
        return self.chain.run_states[self.run]

    @property
    def of_run(self):
        return {"run": self.run, "run_key": f"{self.run:032x}"}

    @property
    def of_round(self):
        return self.of_run | {"round": self.run_state.rounds + 1}

    def publication(self, name, **changes):
        tree = changes.pop("sha256", sha256([name, self.chain.length]))
        fields = {
            "id": self.run_state.published[name],
            "sha256": tree,
            "location": tree_location(tree),
        }
        return SIGNERS[name].sign(Publication(**self.of_round | fields | changes))

    def publish(self, name, **changes):
        self.chain.append(self.publication(name, **changes))

    def vote(self, name, *distrusts):
        self.chain.append(SIGNERS[name].sign(Verdict(**self.of_round, distrusts=[*distrusts])))

    def seal(self, model="a", author=AGGREGATOR):
        end = RoundEnd(
            **self.of_round,
            follows=self.chain.head,
            at="2026-01-01T00:00:00+00:00",
            spec_sha256=sha256({}),
            trained_at=HOSPITALS,
            evaluated_at=HOSPITALS,
            model_sha256=sha256(model),
            parts={},
            revoked=[*self.run_state.revoked],
        )
        self.chain.append(SIGNERS[author].sign(end))

    def round(self, model="a"):
        for name in HOSPITALS:
            self.publish(name)
        self.seal(model)
        return self


def honest(rounds=2):
    """7 keys, the run, and for each round 5 trees and its seal."""
    writer = Writer.begun()
    for _ in range(rounds):
        writer.round()
    return writer.chain.added


def forked():
    """Two histories that the aggregator has signed. They part at entry 19, their last."""
    first = Writer.begun().round()
    second = Writer(first.chain.branch())
    shared = list(first.chain.added)
    return first.round("a").chain.added, shared + second.round("b").chain.added


def rechained(entries):
    """With indices and hashes made good, as one who can write control's database would."""
    chain = []
    for entry in entries:
        statement = Statement(**entry.model_dump(include=set(Statement.model_fields)))
        chain.append(Entry.of(statement, len(chain), chain[-1].hash if chain else ORIGIN))
    return chain


def news(entries, start=0, heads=()):
    return LedgerUpdate(
        length=len(entries), head=entries[-1].hash, entries=entries[start:], heads=heads
    )
