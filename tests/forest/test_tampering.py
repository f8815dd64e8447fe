"""One real hospital and the aggregator's method, with something changed on the way between."""

from threading import Event
from types import SimpleNamespace

import pytest

from fedward.errors import FedwardError
from fedward.ledger.entries import Publication
from fedward.models.forest import Forest, Schema
from fedward.models.model import Model, ModelInfo
from fedward.protocol.messages import Job, decode, encode
from fedward.protocol.tasks import PUBLISH, SELECT, SignedTrees
from fedward.spec.dataset import DatasetSpec
from fedward.spec.run import RunSpec
from fedward_aggregator.methods import forest as method
from fedward_aggregator.training.state import State
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.staging import stage
from fedward_hospital.node.site import Site, SiteSettings
from fedward_hospital.node.work import Work
from fedward_hospital.release.policy import Policy
from fedward_hospital.tasks import handler_named
from fedward_hospital.tasks.ledger import copy_at
from tests.forest.grown import OPTIONS
from tests.ledger.parties import SIGNERS, Writer
from tests.tabular import tables

NAME = "hospital-1"


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    tables.scores(2, rows=200).to_csv(folder / "d.csv", index=False)
    source = {"kind": "table", "path": folder / "d.csv", "label": "died"}
    dataset = DatasetSpec.model_validate({"name": "d", "source": source})
    split_own(stage(dataset, folder / "cache"), dataset, folder / "inbox")
    SIGNERS[NAME].identity.write(folder)
    url = f"sqlite:///{folder}/shard.sqlite"
    site = Site(SiteSettings(identity=folder, database_url=url, inbox=folder / "inbox"))
    site.take_deliveries()
    shard = site.shards["d"]
    info = ModelInfo(
        name="forest",
        options=OPTIONS,
        data=shard.description,
        preparation={"numeric": [*"abcd"]},
        personal=["trees"],
    )
    spec = RunSpec(train_at=[NAME], threads=2)
    job = Job(
        run=1,
        key=f"{1:032x}",
        round=1,
        best_round=None,
        dataset="d",
        spec=spec,
    )
    return Work(site, job, shard, shard.examples.groups, Event(), info)


@pytest.fixture
def play(hospital):
    copy_at(hospital).reset()

    def play(request=lambda task, body: body, reply=lambda task, body: body):
        def ask(task, body, at, read):
            answer = handler_named(task.name).answer(hospital, request(task, body)).under(Policy())
            return {NAME: read(NAME, reply(task, decode(task.reply, encode(answer))))}

        plan = SimpleNamespace(train_at=[NAME])
        federation = SimpleNamespace(job=hospital.job, plan=plan, ask=ask)
        state = State(Model(hospital.model, {}), {NAME: 1}, ledger=Writer.begun(quota=2).chain)
        return method.round(federation, state)

    return play


def in_task(wanted, change):
    return lambda task, body: change(body) if task == wanted else body


def with_other_leaves(body):
    field = "trees" if isinstance(body, SignedTrees) else "tensors"
    trees = getattr(body, field)
    return body.model_copy(update={field: trees | {"trees.shares": trees["trees.shares"][:, ::-1]}})


def test_a_repeated_round_gives_the_same_trees(play):
    first, again = play(), play()
    assert len(first.published) == 2
    assert list(first.published) == list(again.published)


def test_trees_need_a_sites_consent():
    assert not {*PUBLISH.releases} <= {*Policy().releases}


def test_a_hospital_finds_a_swapped_tree_and_does_no_more_forest_work(play):
    with pytest.raises(FedwardError, match="tree 0 of hospital-1 has been swapped"):
        play(request=in_task(SELECT, with_other_leaves))
    with pytest.raises(FedwardError, match="it does no forest work"):
        play()


def test_a_hospital_finds_a_tree_that_nobody_published(play, hospital):
    def padded(body):
        forest = Forest.checked(body.tensors, Schema.of(hospital.model))
        return body.model_copy(update={"tensors": Forest.joined([forest, forest]).tensors()})

    with pytest.raises(FedwardError, match="sent 4 trees, and not 2"):
        play(request=in_task(SELECT, padded))


def test_the_aggregator_refuses_other_trees_than_were_signed(play):
    with pytest.raises(FedwardError, match="not those that it signed"):
        play(reply=in_task(PUBLISH, with_other_leaves))


def test_the_aggregator_refuses_a_malformed_tree(play):
    def with_a_loop(body):
        body.trees["trees.children"][0, 0] = 0
        return body

    with pytest.raises(FedwardError, match="cycle"):
        play(reply=in_task(PUBLISH, with_a_loop))


def test_the_aggregator_refuses_a_flood(play, hospital):
    def flood(body):
        forest = Forest.checked(body.trees, Schema.of(hospital.model))
        bodies = [each.body for each in body.signed.statements] * 2
        signed = [SIGNERS[NAME].sign(Publication(**b | {"id": k})) for k, b in enumerate(bodies)]
        flooded = body.signed.model_copy(update={"statements": signed})
        return SignedTrees(signed=flooded, trees=Forest.joined([forest, forest]).tensors())

    with pytest.raises(FedwardError, match="over its quota of 2"):
        play(reply=in_task(PUBLISH, flood))
