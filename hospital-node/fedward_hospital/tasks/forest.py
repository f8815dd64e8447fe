"""A hospital's side of the forest: it publishes its trees, then chooses among everyone's."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fedward.errors import FedwardError
from fedward.ledger.book import Book
from fedward.ledger.chain import Chain, TamperingError
from fedward.ledger.entries import ENTRIES, Publication, Verdict, tree_location
from fedward.ledger.messages import Signed
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import Forest, Schema
from fedward.payload import Payload
from fedward_hospital.methods.forest.growing import Grower
from fedward_hospital.methods.forest.judging import Validation, chosen, judge
from fedward_hospital.methods.training_set import training_set
from fedward_hospital.node.work import PART, Work
from fedward_hospital.store.memory import remember
from fedward_hospital.tasks import task
from fedward_hospital.tasks.ledger import copy_at


@task("trees")
def publish(work: Work, request: Payload) -> Payload:
    """This round's trees, and a signed statement of each. The request has the round's entries."""
    job, copy, data = work.job, copy_at(work), training_set(work)
    with copy.trying(ENTRIES.validate_python(request.values["entries"])) as chain:
        book = _book(chain, work)
    if work.policy.too_few(data.patients):
        raise FedwardError(f"its policy asks for {work.policy.min_patients} patients in a leaf")
    grower = Grower(data, Schema.of(work.model), _options(work), work.policy.min_patients)

    def grow(rng: np.random.Generator) -> Forest:
        work.check_cancelled()
        return grower.grow(rng)

    with ThreadPoolExecutor(job.spec.threads_at(work.site.name)) as pool:
        trees = list(pool.map(grow, work.rng("trees").spawn(book.charter.quota)))
    statements = [
        copy.signer.sign(
            Publication(
                run=job.run,
                run_key=job.key,
                round=job.round,
                id=id,
                sha256=sha256,
                location=tree_location(sha256),
            )
        )
        for id, sha256 in enumerate(map(Forest.sha256, trees), book.published[work.site.name])
    ]
    signed = Signed(introduction=copy.signer.introduction, statements=statements)
    return Payload(signed.model_dump(), Forest.joined(trees).tensors())


@task("statistics")
def select(work: Work, request: Payload) -> Payload:
    """From the run's standing trees. The forest stays here, and only a signed verdict leaves."""
    job, name, copy, options = work.job, work.site.name, copy_at(work), _options(work)
    with copy.trying(ENTRIES.validate_python(request.values["entries"])) as chain:
        standing = _book(chain, work).standing
        forest = Forest.checked(request.arrays, Schema.of(work.model))
        trees = list(forest)
        if len(trees) != len(standing):
            raise TamperingError(f"it was sent {len(trees)} trees, and not {len(standing)}")
        for tree, (publisher, publication) in zip(trees, standing, strict=True):
            if tree.sha256() != publication.sha256:
                raise TamperingError(f"tree {publication.id} of {publisher} has been swapped")

    publishers, data = [publisher for publisher, _ in standing], work.model.data
    rows = work.inputs("validation"), work.labels("validation"), work.patients("validation")
    validation = Validation(*rows, len(data.classes), data.positive)
    judgement = judge(forest, publishers, validation, options, work.check_cancelled)
    if work.model.personal:
        kept = chosen(judgement.scores, np.array(publishers) == name, options)
        part = Forest.joined([trees[k] for k in kept]).tensors()
        remember(work.site.engine, PART, job, part, work.pointer(request))

    silent = work.policy.too_few(validation.patients)
    distrusts = [] if silent else [each for each in judgement.distrusts if each != name]
    verdict = Verdict(run=job.run, run_key=job.key, round=job.round, distrusts=distrusts)
    signed = Signed(introduction=copy.signer.introduction, statements=[copy.signer.sign(verdict)])
    return Payload(signed.model_dump())


def _book(chain: Chain, work: Work) -> Book:
    book = chain.book(work.job.run)
    if book is None or (book.charter.run_key, book.rounds + 1) != (work.job.key, work.job.round):
        raise FedwardError("its copy of the ledger has not come to this round")
    return book


def _options(work: Work) -> ForestOptions:
    assert isinstance(work.model.settings, ForestOptions)
    return work.model.settings.at(work.site.name)
