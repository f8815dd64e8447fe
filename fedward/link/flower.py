"""Every use of Flower's private modules. Its minor version is pinned for their sake."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from flwr import common
from flwr.app import ArrayRecord, ConfigRecord, Context, Message, RecordDict
from flwr.client.mod import secaggplus_mod
from flwr.common import bytes_to_ndarray, serde
from flwr.common.constant import SUPERLINK_NODE_ID, ErrorCode
from flwr.common.secure_aggregation import secaggplus_constants as secagg
from flwr.compat.common.recorddict_compat import fitres_to_recorddict
from flwr.proto.message_pb2 import Message as MessageProto
from flwr.proto.recorddict_pb2 import ConfigRecord as ConfigRecordProto
from flwr.server import LegacyContext
from flwr.server.workflow import SecAggPlusWorkflow
from flwr.server.workflow import constant as workflow
from flwr.supercore.run import Run
from flwr.supercore.task_identity import TaskIdentity
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from fedward.arrays import Floats
from fedward.link.masking import masks

__all__ = ["ErrorCode", "Run", "SecAggPlusWorkflow", "bytes_to_ndarray", "secagg"]


# Flower folds the seed of each mask into 32 bits, which are few enough to try them all.
for _end in (secaggplus_mod, SecAggPlusWorkflow):
    vars(sys.modules[_end.__module__])["pseudo_rand_gen"] = masks


def act_as_flower_process() -> None:
    """Let `Message` be used in a process that Flower did not start, and keep its log quiet."""
    TaskIdentity.task_id = TaskIdentity.run_id = 1
    TaskIdentity.node_id = SUPERLINK_NODE_ID
    logging.getLogger("flwr").setLevel(logging.ERROR)


def encode(message: Message, message_id: str = "") -> bytes:
    """A message as protobuf, under an id."""
    proto = serde.message_to_proto(message)
    proto.metadata.message_id = message_id
    data: bytes = proto.SerializeToString()
    return data


def decode(data: bytes) -> Message:
    """The message that `encode` wrote."""
    return serde.message_from_proto(MessageProto.FromString(data))


def record_to_array(record: ConfigRecord) -> NDArray[np.uint8]:
    """A record's bytes, which can stand among a body's tensors."""
    return np.frombuffer(serde.config_record_to_proto(record).SerializeToString(), np.uint8)


def record_from_array(array: NDArray[np.uint8]) -> ConfigRecord:
    """The record that `record_to_array` wrote."""
    try:
        return serde.config_record_from_proto(ConfigRecordProto.FromString(array.tobytes()))
    except DecodeError:
        raise ValueError("it is no record of Flower's") from None


def run_secaggplus(
    protocol: SecAggPlusWorkflow,
    nodes: Sequence[int],
    exchange: Callable[[dict[int, ConfigRecord]], Mapping[int, ConfigRecord]],
) -> Floats | None:
    """The weighted mean of the nodes' vectors, or `None` if too few of them stayed.

    The workflow wants a Grid and an older kind of strategy. It gets stand-ins, so that each of its
    stages is one `exchange` of records by node.
    """
    means: list[Floats] = []

    def send_and_receive(messages: list[Message], timeout: None) -> list[Message]:
        asked = {each.metadata.dst_node_id: each for each in messages}
        replies = exchange({node: _stage_in(each) for node, each in asked.items()})
        return [
            Message(_fitted([], 0, {secagg.RECORD_KEY_CONFIGS: record}), reply_to=asked[node])
            for node, record in replies.items()
        ]

    def configure_fit(round: int, parameters: Any, clients: Any) -> list[tuple[Any, common.FitIns]]:
        return [(SimpleNamespace(node_id=node), common.FitIns(parameters, {})) for node in nodes]

    def aggregate_fit(round: int, results: list[tuple[Any, common.FitRes]], failures: Any) -> Any:
        means.extend(common.parameters_to_ndarrays(results[0][1].parameters))
        return None, {}

    state = RecordDict(
        {
            workflow.MAIN_CONFIGS_RECORD: ConfigRecord({workflow.Key.CURRENT_ROUND: 1}),
            workflow.MAIN_PARAMS_RECORD: ArrayRecord(),
        }
    )
    strategy = SimpleNamespace(configure_fit=configure_fit, aggregate_fit=aggregate_fit)
    context = LegacyContext(Context(0, 0, {}, state, {}), strategy=cast(Any, strategy))
    protocol(cast(Any, SimpleNamespace(send_and_receive=send_and_receive)), context)
    return means[0] if means else None


def answer_secaggplus(
    node: int, stage: ConfigRecord, state: ConfigRecord, update: Callable[[], tuple[Floats, int]]
) -> tuple[ConfigRecord, ConfigRecord]:
    """A node's reply to one stage, and its next state. `update` gives a vector and its weight."""

    def fit(message: Message, context: Context) -> Message:
        vector, weight = update()
        return Message(_fitted([vector], weight, {}), reply_to=message)

    content = RecordDict({secagg.RECORD_KEY_CONFIGS: stage})
    context = Context(0, node, {}, RecordDict({secagg.RECORD_KEY_STATE: state}), {})
    reply = secaggplus_mod(Message(content, dst_node_id=node, message_type="train"), context, fit)
    return _stage_in(reply), context.state.config_records[secagg.RECORD_KEY_STATE]


def _stage_in(message: Message) -> ConfigRecord:
    return message.content.config_records[secagg.RECORD_KEY_CONFIGS]


def _fitted(arrays: list[Floats], weight: int, more: dict[str, ConfigRecord]) -> RecordDict:
    status = common.Status(common.Code.OK, "")
    result = common.FitRes(status, common.ndarrays_to_parameters(arrays), weight, {})
    content = fitres_to_recorddict(result, keep_input=False)
    content.update(more)
    return content
