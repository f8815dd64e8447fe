"""Every use of Flower's private modules. Its minor version is pinned for their sake."""

import logging

from flwr.app import Message
from flwr.common.constant import SUPERLINK_NODE_ID, ErrorCode
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto.message_pb2 import Message as MessageProto
from flwr.supercore.run import Run
from flwr.supercore.task_identity import TaskIdentity

__all__ = ["ErrorCode", "Run", "act_as_flower_process", "decode", "encode"]


def act_as_flower_process() -> None:
    """Let `Message` be used in a process that Flower did not start, and keep its log quiet."""
    TaskIdentity.task_id = TaskIdentity.run_id = 1
    TaskIdentity.node_id = SUPERLINK_NODE_ID
    logging.getLogger("flwr").setLevel(logging.ERROR)


def encode(message: Message, message_id: str = "") -> bytes:
    proto = message_to_proto(message)
    proto.metadata.message_id = message_id
    data: bytes = proto.SerializeToString()
    return data


def decode(data: bytes) -> Message:
    return message_from_proto(MessageProto.FromString(data))
