"""A hospital's side of the forest: it publishes its trees, then chooses among everyone's."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fedward.errors import FedwardError
from fedward.ledger.chain import Chain, RunState, TamperingError
from fedward.ledger.entries import Publication, Verdict, tree_location
from fedward.ledger.messages import Signed
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import Forest, Schema
from fedward.protocol.tasks import PUBLISH, SELECT, PublishRequest, SelectRequest, SignedTrees
from fedward_hospital.methods.forest.growing import Grower
from fedward_hospital.methods.forest.judging import Validation, chosen, judge
from fedward_hospital.methods.training_set import TrainingSet, training_set
from fedward_hospital.node.work import Work
from fedward_hospital.release import Dispensable, Leaves, Release
from fedward_hospital.store.memory import PART, remember
from fedward_hospital.tasks import handles
from fedward_hospital.tasks.ledger import copy_at


@handles(PUBLISH)
def publish(work: Work, request: PublishRequest) -> Release[SignedTrees]:
    """This round's trees, and a signed statement of each."""
    data = training_set(work, request.example_weights)
    with copy_at(work).trying(request.entries) as chain:
        run_state = _run_state(chain, work)
    grown = Leaves(lambda fewest: _grow(work, data, run_state.start.quota, fewest), data.patients)
    return grown.then(lambda trees: _signed_trees(work, trees, run_state.published[work.site.name]))


def _grow(work: Work, data: TrainingSet, count: int, min_patients: int) -> list[Forest]:
    grower = Grower(data, Schema.of(work.model), _options(work), min_patients)

    def grow(rng: np.random.Generator) -> Forest:
        work.check_cancelled()
        return grower.grow(rng)

    with ThreadPoolExecutor(work.job.spec.threads_at(work.site.name)) as pool:
        return list(pool.map(grow, work.rng("trees").spawn(count)))


def _signed_trees(work: Work, trees: list[Forest], first_id: int) -> SignedTrees:
    job, signer = work.job, copy_at(work).signer
    statements = []
    for id, tree in enumerate(trees, first_id):
        sha256 = tree.sha256()
        location = tree_location(sha256)
        publication = Publication(
            run=job.run, run_key=job.key, round=job.round, id=id, sha256=sha256, location=location
        )
        statements.append(signer.sign(publication))
    signed = Signed(introduction=signer.introduction, statements=statements)
    return SignedTrees(signed=signed, trees=Forest.joined(trees).tensors())


@handles(SELECT)
def select(work: Work, request: SelectRequest) -> Release[Signed]:
    """From the run's standing trees. The forest stays here, and only a signed verdict leaves."""
    job, name, copy, options = work.job, work.site.name, copy_at(work), _options(work)
    with copy.trying(request.entries) as chain:
        standing = _run_state(chain, work).standing
        forest = Forest.checked(request.tensors, Schema.of(work.model))
        trees = list(forest)
        if len(trees) != len(standing):
            raise TamperingError(f"it was sent {len(trees)} trees, and not {len(standing)}")
        for tree, (publisher, publication) in zip(trees, standing, strict=True):
            if tree.sha256() != publication.sha256:
                raise TamperingError(f"tree {publication.id} of {publisher} has been swapped")

    publishers = [publisher for publisher, _ in standing]
    inputs = np.asarray(work.inputs("validation"))
    labels, patients = work.labels("validation"), work.patients("validation")
    validation = Validation(inputs, labels, patients, work.model.data.target)
    judgement = judge(forest, publishers, validation, options, work.check_cancelled)
    if work.model.personal:
        kept = chosen(judgement.scores, np.array(publishers) == name, options)
        part = Forest.joined([trees[k] for k in kept]).tensors()
        remember(work.site.engine, PART, job, part, request.pointers.get(name))

    def sign(distrusts: list[str] | None) -> Signed:
        verdict = Verdict(run=job.run, run_key=job.key, round=job.round, distrusts=distrusts or [])
        return Signed(introduction=copy.signer.introduction, statements=[copy.signer.sign(verdict)])

    others = [each for each in judgement.distrusts if each != name]
    return Dispensable(others, validation.patients).then(sign)


def _run_state(chain: Chain, work: Work) -> RunState:
    state = chain.run_state(work.job.run)
    if state is None or (state.start.run_key, state.rounds + 1) != (work.job.key, work.job.round):
        raise FedwardError("its copy of the ledger has not come to this round")
    return state


def _options(work: Work) -> ForestOptions:
    assert isinstance(work.model.settings, ForestOptions)
    return work.model.settings.at(work.site.name)
