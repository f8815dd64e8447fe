import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.models.cards import card_named, cards
from fedward.models.methods.averaging import AVERAGING
from fedward.models.model import Model, ModelInfo
from fedward.models.strategies import strategy_named
from fedward.protocol.messages import Job
from fedward_hospital.methods.neural.network import build, probabilities, tensors_of
from fedward_hospital.release.admission import admitted_job
from tests.fixtures import SMALL_ECG, running_federation

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"
LINEAR = """
import torch
INPUT = "features"
OPTIONS = {"scale": 1.0, "max_steps": 5}
def build(options, shape, classes):
    return torch.nn.Linear(shape[0], classes)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FEDWARD_PLUGINS", str(tmp_path))
    return tmp_path


def test_a_card_is_read_without_running_the_file(folder):
    (folder / "My_Net.py").write_text(f'"""Mine."""\nraise SystemExit\n{LINEAR}')
    card = card_named("my-net")
    assert (card.summary, card.input.named_columns, card.options().max_steps) == ("Mine", True, 5)
    with pytest.raises(ValueError, match="scale"):
        card.options(scale="wide")


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("mine", "def build(:", "mine.py, line 1"),
        (
            "mine",
            LINEAR.replace('"features"', '"feature"'),
            "sets INPUT to one of window, features",
        ),
        ("mine", LINEAR.replace("1.0", "2 * 3"), "must be plain values"),
        ("mine", LINEAR.replace('"scale"', "[]"), "must be plain values"),
        ("mine", LINEAR.replace("5}", "0}"), "OPTIONS.max_steps: Input should be greater"),
        ("mlp", LINEAR, "has the name of a built-in model"),
    ],
)
def test_a_broken_plugin_names_its_fault_and_harms_no_other_model(folder, name, source, cause):
    (folder / f"{name}.py").write_text(source)
    with pytest.raises(FedwardError, match=cause):
        card_named(name)
    assert "mine" not in cards()
    assert card_named("beat-net").name == "beat-net"


def test_a_model_is_no_strategy(folder):
    (folder / "mine.py").write_text(LINEAR)
    with pytest.raises(FedwardError, match='unknown strategy "mine"'):
        strategy_named("mine")


def test_a_strategy_that_sets_input_is_no_model(folder):
    (folder / "mine.py").write_text('INPUT = "updates"\nSTRATEGY = object')
    assert "mine" not in cards()
    assert strategy_named("mine").builder.endswith("mine.py:STRATEGY")


@pytest.fixture(scope="module")
def plugged(tmp_path_factory):
    """hospital-3 has a plugins folder of its own, which is empty."""
    root = tmp_path_factory.mktemp("plugged")
    shutil.copytree(EXAMPLES, root / "plugins")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEDWARD_PLUGINS", str(root / "plugins"))
        with running_federation(
            root / "home", 3, [*AVERAGING.preloads, "tests.everyday.unplugged"]
        ) as running:
            running.load(SMALL_ECG)
            yield running, root / "plugins"


TWO = {"train_at": ["hospital-1", "hospital-2"], "evaluate_at": ["hospital-1", "hospital-2"]}


@pytest.mark.slow
def test_the_example_model_learns_and_its_hash_is_recorded(plugged):
    federation, _ = plugged
    run, rounds = federation.train(model="tiny-cnn", rounds=8, **TWO)
    assert rounds[-1].metrics["auroc"] > 0.75
    assert (
        run.spec.model.options["sha256"]
        == hashlib.sha256((EXAMPLES / "tiny_cnn.py").read_bytes()).hexdigest()
    )


@pytest.mark.slow
def test_the_example_strategy_combines_the_updates(plugged):
    federation, _ = plugged

    def head(**settings):
        run, _ = federation.train(
            rounds=1, model={"max_steps": 3, "class_weighting": 0}, **TWO | settings
        )
        return federation.client.model(run.id).tensors["head.weight"]

    alone = [head(train_at=[name]) for name in TWO["train_at"]]
    plain_mean = head(strategy={"name": "tempered", "power": 0})
    np.testing.assert_allclose(plain_mean, np.mean(alone, axis=0), atol=1e-6)
    assert not np.allclose(plain_mean, head(), atol=1e-6)


@pytest.mark.slow
def test_a_new_file_is_usable_at_once_and_an_edit_stops_its_run(plugged, monkeypatch):
    federation, folder = plugged
    (folder / "linear.py").write_text(LINEAR)
    run, _ = federation.train(model="linear", rounds=1, **TWO)
    (folder / "linear.py").write_text(LINEAR + "# edited\n")
    edited = "linear.py in the plugins folder is not the file that this run uses"
    with pytest.raises(FedwardError, match=edited):
        federation.client.add_rounds(run.id)
    job = Job(run=run.id, key="", round=2, best_round=None, dataset=run.dataset, spec=run.spec)
    monkeypatch.setenv("FEDWARD_PLUGINS", str(folder))
    with pytest.raises(FedwardError, match=edited):
        admitted_job(job.model_dump_json())  # a hospital checks its own copy too
    federation.train(start_from={"run": run.id}, rounds=1, **TWO)


@pytest.mark.slow
def test_a_hospital_that_lacks_the_plugin_says_so(plugged):
    reason = plugged[0].failure(model="tiny-cnn", rounds=1)
    assert reason.startswith('hospital-3: unknown model "tiny-cnn"')
    assert "missing from this machine's plugins folder" in reason


COUNTING = """
import torch
INPUT = "features"


class Counting(torch.nn.Linear):
    def forward(self, inputs):
        self.calls += 1
        return super().forward(inputs) + self.calls


def build(options, shape, classes):
    network = Counting(shape[0], 1)
    network.register_buffer("calls", torch.zeros(()))
    return network
"""


def test_a_buffer_that_predicting_changes_does_not_reach_the_next_patients(folder):
    (folder / "counting.py").write_text(COUNTING)
    data = Description(kind="table", classes=["no", "yes"], positive=[1])
    info = ModelInfo(name="counting", options={}, data=data, shape=[3])
    model, inputs = Model(info, tensors_of(build(info))), np.ones((4, 3), np.float32)
    np.testing.assert_array_equal(probabilities(model, inputs), probabilities(model, inputs))


@pytest.mark.slow
def test_a_run_whose_strategy_is_edited_or_gone_gets_no_rounds_and_stays_completed(plugged):
    federation, folder = plugged
    copy = folder / "fleeting.py"
    copy.write_text((folder / "tempered.py").read_text())
    run, _ = federation.train(rounds=1, model={"max_steps": 1}, strategy="fleeting", **TWO)
    copy.write_text(copy.read_text() + "# edited\n")
    with pytest.raises(FedwardError, match="not the file that this run uses"):
        federation.client.add_rounds(run.id)
    copy.unlink()
    with pytest.raises(FedwardError, match='unknown strategy "fleeting"'):
        federation.client.add_rounds(run.id)
    assert federation.client.run(run.id) == run
