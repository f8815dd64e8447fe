"""Tables with markers in them, and ways to look at a tapped federation."""

from threading import Event
from uuid import uuid4

from fedward.link.envelope import RequestEnvelope
from fedward.models.model import Model
from fedward.protocol.messages import Job, decode, encode
from fedward_hospital.node.dispatch import Dispatcher

LOGISTIC = {"model": "logistic", "rounds": 2}
WORDS = {"id": "zq7mrn", "text": "xylophonist", "category": "quokka"}
NUMBERS = (73914.625, -4817.375)


def with_markers(frame, site, planted):
    frame = frame.assign(
        mrn=[f"{WORDS['id'] if planted else 'p'}{site}x{row}" for row in frame.index],
        note=[WORDS["text"] if planted and row == 3 else "ab"[row % 2] for row in frame.index],
        doctor="Dr A",
    )
    if planted:
        frame.loc[[5, 6, 7], "unit"] = WORDS["category"]
        frame.loc[[10, 11, 12], "lactate"] = NUMBERS[0]
        frame.loc[[20, 21, 22], "lactate"] = NUMBERS[1]
    return frame


def wire(federation, pattern="*"):
    """The copied messages, the oldest first."""
    return sorted((federation.embedded.home.root / "wire").glob(pattern))


def model_of(federation, run):
    return Model.from_bytes(federation.client.download(run.id))


class Asker:
    """Puts tasks to a freshly opened hospital, as an aggregator that keeps no rules could."""

    def __init__(self, federation, run, site="hospital-2", **changes):
        self.federation, self.site, self.model = federation, site, model_of(federation, run)
        spec = type(run.spec).model_validate(run.spec.model_dump() | changes)
        self.job = Job(
            run=run.id,
            key=uuid4().hex,
            round=1,
            best_round=None,
            dataset=run.dataset,
            spec=spec,
        )
        self.shard = run.shards[site]

    def __call__(self, task, masked=False, round=1, **fields):
        """The request has the run's model, unless `fields` say otherwise."""
        known = {"info": self.model.info, "tensors": self.model.tensors, "example_weights": {}}
        known = {name: each for name, each in known.items() if name in task.request.model_fields}
        body = encode(task.request(**known | fields))
        header = self.job.model_copy(update={"round": round}).model_dump_json()
        dispatch = Dispatcher(self.federation.site(self.site))
        reply = dispatch(RequestEnvelope(task.name, header, self.shard, body, masked), Event())
        return decode(task.reply, reply.body)
