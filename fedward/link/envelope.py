"""Tasks and their replies as Flower messages."""

import json
from dataclasses import dataclass
from typing import Self

from flwr.app import ConfigRecord, Message, RecordDict

TTL = 30 * 86_400.0
"""Longer than any deadline: Flower judges it by the hospital's clock, which may be off."""


@dataclass(frozen=True)
class RequestEnvelope:
    """A task's encoded request, with what a hospital needs to admit it."""

    task: str
    job: str
    shard: str
    """The hash of the shard that the run was planned on."""
    body: bytes
    masked: bool = False
    """Whether the reply's arrays are to wait at the hospital for a masked sum."""

    def to(self, node: int) -> Message:
        """A message to that node."""
        action = self.task.rpartition(".")[2]
        category = action if action in ("train", "evaluate") else "query"
        # Flower checks and converts each key apart, so the short fields share one.
        about = json.dumps([self.task, self.shard, self.masked])
        record = ConfigRecord({"about": about, "job": self.job, "body": self.body})
        content = RecordDict({"request": record})
        return Message(content, dst_node_id=node, message_type=category, ttl=TTL)

    @classmethod
    def of(cls, message: Message) -> Self:
        """What `to` put in a message."""
        record = message.content.config_records["request"]
        task, shard, masked = json.loads(str(record["about"]))
        return cls(str(task), str(record["job"]), str(shard), _bytes(record["body"]), bool(masked))


@dataclass(frozen=True)
class ReplyEnvelope:
    """A task's encoded reply."""

    body: bytes
    seconds: float
    """How long the hospital worked on it."""

    def to(self, request: Message) -> Message:
        """A message in reply to that one."""
        return Message(RecordDict({"reply": ConfigRecord(vars(self))}), reply_to=request)

    @classmethod
    def of(cls, message: Message) -> Self:
        """What `to` put in a message."""
        record = message.content.config_records["reply"]
        seconds = record["seconds"]
        if not isinstance(seconds, float) or not seconds >= 0:
            raise ValueError("its time is not a duration")
        return cls(_bytes(record["body"]), seconds)


def _bytes(value: object) -> bytes:
    if not isinstance(value, bytes):
        raise ValueError("its body is not bytes")
    return value
