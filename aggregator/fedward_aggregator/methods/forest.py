"""DFedForest: hospitals publish signed trees, and each keeps those that pass its own test.

The shared tensors are the union of the trees that stand in the ledger. A private forest takes
their place at its hospital, as personal layers do in a network.
"""

from dataclasses import dataclass, replace
from functools import partial

from fedward.api.runs import Plan
from fedward.errors import FedwardError, unknown
from fedward.ledger.book import Book
from fedward.ledger.chain import Chain
from fedward.ledger.entries import Kind, tree_location
from fedward.ledger.messages import Signed
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import LAYER, MAX_BYTES, Forest, Schema
from fedward.payload import Payload
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation


def start(federation: Federation, plan: Plan, state: State) -> State:
    options = state.model.info.settings
    assert isinstance(options, ForestOptions)
    if state.model.tensors:
        raise FedwardError(
            "a forest's trees are signed for their own run, so another cannot start from them. "
            "Add rounds to that run, or grow a new forest without `start_from`."
        )
    for name in options.by_hospital.keys() - set(federation.roster.members):
        raise FedwardError(f"by_hospital: {unknown('hospital', name, federation.roster.members)}")
    model = state.model.changed(
        options=state.model.info.options | {"trees": options.trees_at(len(plan.train_at))},
        personal=[LAYER] if options.keep == "private" else [],
    )
    return replace(state, model=model)


def round(federation: Federation, plan: Plan, state: State, n: int) -> State:
    assert state.ledger
    schema = Schema.of(state.model.info)
    this = _Round(federation, state.ledger, schema)
    earlier = list(Forest.checked(state.model.tensors, schema)) if state.model.tensors else []
    trees = dict(zip((tree.sha256 for _, tree in this.book.standing), earlier, strict=True))

    revoked = list(this.book.revoked)
    able = [name for name, count in state.examples.items() if count and name not in revoked]
    published = this.publish(able)
    new = {sha256: tree for each in published.values() for sha256, tree in each.items()}
    union, choosers = this.select(trees | new, state)
    if this.book.revoked != revoked:
        union, choosers = this.select(trees | new, state)

    filed, verdicts = choosers if state.model.info.personal else [], this.book.verdicts
    return replace(
        state.with_tensors(union.tensors()),
        pointers=state.pointers | dict.fromkeys(filed, (federation.job.key, n)),
        published={sha256: tree.tensors() for sha256, tree in new.items()},
        details={
            "trees": len(union),
            "distrusts": {k: each.distrusts for k, each in verdicts.items() if each.distrusts},
            "revoked": list(this.book.revoked),
        },
        trained_at=list(published),
    )


@dataclass(frozen=True)
class _Round:
    """Replies are read in hospital order, and enter the ledger as they are read."""

    federation: Federation
    ledger: Chain
    schema: Schema

    @property
    def book(self) -> Book:
        return self.ledger.books[self.federation.job.run]

    def publish(self, at: list[str]) -> dict[str, dict[str, Forest]]:
        """Each hospital's new trees, by their hashes."""
        readers = {name: partial(self._read_trees, name) for name in at}
        return self.federation.ask("forest.publish", Payload(self._entries()), at, readers)

    def select(self, trees: dict[str, Forest], state: State) -> tuple[Forest, list[str]]:
        """The standing trees, and the hospitals that have chosen from them."""
        at = self.federation.plan.train_at
        union = _union([trees[tree.sha256] for _, tree in self.book.standing])
        request = Payload(self._entries() | {"pointers": state.pointers}, union.tensors())
        readers = {name: partial(self._read_verdict, name) for name in at}
        return union, list(self.federation.ask("forest.select", request, at, readers))

    def _read_trees(self, name: str, reply: Payload) -> dict[str, Forest]:
        signed, forest = (
            Signed.model_validate(reply.values),
            Forest.checked(reply.arrays, self.schema),
        )
        named = [(each.body["sha256"], each.body["location"]) for each in signed.statements]
        if len(named) != len(forest):
            raise FedwardError(f"it signed {len(named)} trees, and sent {len(forest)}")
        hashes = [tree.sha256() for tree in forest]
        if named != [(sha256, tree_location(sha256)) for sha256 in hashes]:
            raise FedwardError("its trees are not those that it signed")
        self._enter(name, signed, "tree")
        return dict(zip(hashes, forest, strict=True))

    def _read_verdict(self, name: str, reply: Payload) -> None:
        given = self.book.verdicts.get(name)
        if name not in self.book.revoked and not (given and given.round == self.book.rounds + 1):
            self._enter(name, Signed.model_validate(reply.values), "verdict")

    def _enter(self, name: str, signed: Signed, kind: Kind) -> None:
        key, statements = signed.introduction, signed.statements
        said = {(each.author, each.kind) for each in statements}
        if (key.author, key.kind) != (name, "key") or said != {(name, kind)}:
            raise FedwardError(f"it did not sign its key and each {kind} in its own name")
        known = self.ledger.keys.get(name) == key.body["key"]
        self.ledger.append(*([] if known else [key]), *statements)

    def _entries(self) -> dict[str, object]:
        return {"entries": [vars(entry) for entry in self.ledger.added]}


def _union(trees: list[Forest]) -> Forest:
    if not trees:
        raise FedwardError(
            "no tree stands: each hospital that has training rows is revoked or away"
        )
    union = Forest.joined(trees)
    if (size := sum(array.nbytes for array in vars(union).values())) > MAX_BYTES:
        raise FedwardError(
            f"the run's trees take {size >> 20} MB, and the limit is {MAX_BYTES >> 20}. Lower the "
            "model's `trees` or `max_leaves`."
        )
    return union
