import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from fedward.arrays import check_like, tensor_hash
from fedward.errors import FedwardError
from fedward.models.model import in_layers
from fedward.payload import Payload

dtypes = st.sampled_from([np.float32, np.float64, np.int64, np.uint8])
tensors = st.dictionaries(
    st.text("abc./", min_size=1), arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, min_side=0))
)


@given(tensors, st.text())
def test_a_payload_comes_back_whole(sent, text):
    received = Payload.from_bytes(Payload({"text": text}, sent).to_bytes())
    assert received.values == {"text": text}
    assert tensor_hash(received.arrays) == tensor_hash(dict(reversed(sent.items())))


def test_the_hash_tells_names_shapes_and_dtypes_apart():
    zeros = np.zeros(4, np.float32)
    variants = [{"a": zeros}, {"b": zeros}, {"a": zeros.reshape(2, 2)}, {"a": zeros.view(np.int32)}]
    assert len({tensor_hash(each) for each in variants}) == 4


@pytest.mark.parametrize("data", [b"", pickle.dumps({"a": 1}), Payload().to_bytes()[:-9]])
def test_other_bytes_are_refused(data):
    with pytest.raises(FedwardError, match="not safetensors"):
        Payload.from_bytes(data)


@pytest.mark.parametrize(
    ("received", "cause"),
    [
        ({}, "missing"),
        ({"w": np.zeros(3)}, r"float64\[3\] instead of float64\[2\]"),
        ({"w": np.zeros(2, np.float32)}, "float32"),
        ({"w": np.array([0, np.inf])}, "NaN or infinity"),
    ],
)
def test_unlike_tensors_are_refused(received, cause):
    with pytest.raises(FedwardError, match=cause):
        check_like(received, {"w": np.zeros(2)})


def test_a_layer_does_not_take_in_a_longer_name():
    names = ["bn1.weight", "bn10.weight", "block.bn1.bias"]
    assert [in_layers(name, ["bn1"]) for name in names] == [True, False, False]
    assert [in_layers(name, ["bn*"]) for name in names] == [True, True, False]
