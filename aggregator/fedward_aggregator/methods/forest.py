"""DFedForest: hospitals publish signed trees, and each keeps those that pass its own test.

The shared tensors are the union of the trees that stand in the ledger. A private forest takes
their place at its hospital, as personal layers do in a network.
"""

from dataclasses import dataclass, replace

from fedward.errors import FedwardError, unknown
from fedward.ledger.chain import Chain, RunState
from fedward.ledger.entries import Kind, tree_location
from fedward.ledger.messages import Signed
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import LAYER, MAX_BYTES, Forest, Schema
from fedward.protocol.tasks import PUBLISH, SELECT, PublishRequest, SelectRequest, SignedTrees
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation


def start(federation: Federation, state: State) -> State:
    """Fix each hospital's number of trees, and whether it keeps a forest of its own."""
    options = state.model.info.settings
    assert isinstance(options, ForestOptions)
    if state.model.tensors:
        raise FedwardError(
            "a forest's trees are signed for their own run, so another cannot start from them. "
            "Add rounds to that run, or grow a new forest without `start_from`."
        )
    members = federation.grid.roster.members
    for name in options.by_hospital.keys() - set(members):
        raise FedwardError(f"by_hospital: {unknown('hospital', name, members)}")
    model = state.model.changed(
        options=state.model.info.options
        | {"trees": options.trees_at(len(federation.plan.train_at))},
        personal=[LAYER] if options.keep == "private" else [],
    )
    return replace(state, model=model)


def round(federation: Federation, state: State) -> State:
    """Hospitals publish trees, then choose among all: once more if that revoked a publisher."""
    assert state.ledger
    schema = Schema.of(state.model.info)
    this = _Round(federation, state, state.ledger, schema)
    earlier = list(Forest.checked(state.model.tensors, schema)) if state.model.tensors else []
    trees = dict(zip((tree.sha256 for _, tree in this.run_state.standing), earlier, strict=True))

    revoked = list(this.run_state.revoked)
    able = [name for name, count in state.examples.items() if count and name not in revoked]
    published = this.publish(able)
    new = {sha256: tree for each in published.values() for sha256, tree in each.items()}
    union, choosers = this.select(trees | new)
    if this.run_state.revoked != revoked:
        union, choosers = this.select(trees | new)

    filed, verdicts = choosers if state.model.info.personal else [], this.run_state.verdicts
    return replace(
        state.with_tensors(union.tensors()),
        pointers=state.pointers | dict.fromkeys(filed, (federation.job.key, federation.job.round)),
        published={sha256: tree.tensors() for sha256, tree in new.items()},
        details={
            "trees": len(union),
            "distrusts": {k: each.distrusts for k, each in verdicts.items() if each.distrusts},
            "revoked": list(this.run_state.revoked),
        },
        trained_at=list(published),
    )


@dataclass(frozen=True)
class _Round:
    """Replies are read in hospital order, and enter the ledger as they are read."""

    federation: Federation
    state: State
    ledger: Chain
    schema: Schema

    @property
    def run_state(self) -> RunState:
        return self.ledger.run_states[self.federation.job.run]

    def publish(self, at: list[str]) -> dict[str, dict[str, Forest]]:
        """Each hospital's new trees, by their hashes."""
        info, weights = self.state.model.info, self.state.weights
        request = PublishRequest(info=info, example_weights=weights, entries=self.ledger.added)
        return self.federation.ask(PUBLISH, request, at, self._read_trees)

    def select(self, trees: dict[str, Forest]) -> tuple[Forest, list[str]]:
        """The standing trees, and the hospitals that have chosen from them."""
        union = _union([trees[tree.sha256] for _, tree in self.run_state.standing])
        request = SelectRequest(
            info=self.state.model.info,
            tensors=union.tensors(),
            pointers=self.state.pointers,
            entries=self.ledger.added,
        )
        at = self.federation.plan.train_at
        return union, list(self.federation.ask(SELECT, request, at, self._read_verdict))

    def _read_trees(self, name: str, reply: SignedTrees) -> dict[str, Forest]:
        signed, forest = reply.signed, Forest.checked(reply.trees, self.schema)
        named = [(each.body["sha256"], each.body["location"]) for each in signed.statements]
        if len(named) != len(forest):
            raise FedwardError(f"it signed {len(named)} trees, and sent {len(forest)}")
        hashes = [tree.sha256() for tree in forest]
        if named != [(sha256, tree_location(sha256)) for sha256 in hashes]:
            raise FedwardError("its trees are not those that it signed")
        self._enter(name, signed, "tree")
        return dict(zip(hashes, forest, strict=True))

    def _read_verdict(self, name: str, reply: Signed) -> None:
        given = self.run_state.verdicts.get(name)
        has_judged = given and given.round == self.run_state.rounds + 1
        if name not in self.run_state.revoked and not has_judged:
            self._enter(name, reply, "verdict")

    def _enter(self, name: str, signed: Signed, kind: Kind) -> None:
        key, statements = signed.introduction, signed.statements
        said = {(each.author, each.kind) for each in statements}
        if (key.author, key.kind) != (name, "key") or said != {(name, kind)}:
            raise FedwardError(f"it did not sign its key and each {kind} in its own name")
        known = self.ledger.keys.get(name) == key.body["key"]
        self.ledger.append(*([] if known else [key]), *statements)


def _union(trees: list[Forest]) -> Forest:
    if not trees:
        raise FedwardError(
            "no tree stands: each hospital that has training rows is revoked or away"
        )
    union = Forest.joined(trees)
    size = sum(array.nbytes for array in vars(union).values())
    if size > MAX_BYTES:
        raise FedwardError(
            f"the run's trees take {size >> 20} MB, and the limit is {MAX_BYTES >> 20}. Lower the "
            "model's `trees` or `max_leaves`."
        )
    return union
