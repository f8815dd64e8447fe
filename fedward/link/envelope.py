"""Tasks and their replies as Flower messages."""

from dataclasses import dataclass
from typing import Self

from flwr.app import ConfigRecord, Message, RecordDict

TTL = 30 * 86_400.0
"""Longer than any deadline: Flower judges it by the hospital's clock, which may be off."""


@dataclass(frozen=True)
class Request:
    task: str
    """`module.function` in `fedward_hospital.tasks`."""
    job: str
    payload: bytes

    def to(self, node: int) -> Message:
        action = self.task.rpartition(".")[2]
        category = action if action in ("train", "evaluate") else "query"
        content = RecordDict({"request": ConfigRecord(vars(self))})
        return Message(content, dst_node_id=node, message_type=category, ttl=TTL)

    @classmethod
    def of(cls, message: Message) -> Self:
        record = message.content.config_records["request"]
        return cls(str(record["task"]), str(record["job"]), _bytes(record["payload"]))


@dataclass(frozen=True)
class Reply:
    payload: bytes
    seconds: float
    """How long the hospital worked on it."""

    def to(self, request: Message) -> Message:
        return Message(RecordDict({"reply": ConfigRecord(vars(self))}), reply_to=request)

    @classmethod
    def of(cls, message: Message) -> Self:
        record = message.content.config_records["reply"]
        seconds = record["seconds"]
        if not isinstance(seconds, float) or not seconds >= 0:
            raise ValueError("its time is not a duration")
        return cls(_bytes(record["payload"]), seconds)


def _bytes(value: object) -> bytes:
    if not isinstance(value, bytes):
        raise ValueError("its payload is not bytes")
    return value
