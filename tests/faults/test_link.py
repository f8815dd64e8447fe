"""Only a member with its own certificate gets anything from the aggregator."""

from dataclasses import replace

import grpc
import pytest

from fedward.api.hospitals import Advert
from fedward.link import stream
from fedward.link.identity import AGGREGATOR, Identity
from tests.federation.test_results import hashes
from tests.fixtures import eventually


def frames_for(federation, identity):
    """What a party that joins like a hospital receives before the aggregator hangs up."""
    credentials = grpc.ssl_channel_credentials(identity.ca, identity.key, identity.cert)
    with grpc.secure_channel(
        federation.embedded.link, credentials, stream.CLIENT_OPTIONS
    ) as channel:
        join = channel.stream_stream(f"/{stream.SERVICE}/{stream.METHOD}")
        return next(join(iter([stream.ADVERT + Advert().model_dump_json().encode()]), timeout=30))


STRANGERS = {
    "no certificate": lambda ours, home: replace(ours, key=None, cert=None),
    "another authority": lambda ours, home: replace(
        Identity.new_authority().issue("hospital-1"), ca=ours.ca
    ),
    "not a member": lambda ours, home: ours.issue("hospital-9"),
    "a member's name with another key": lambda ours, home: ours.issue("hospital-1"),
    "the aggregator's own": lambda ours, home: Identity.read(home.identity(AGGREGATOR)),
}


@pytest.mark.parametrize("stranger", STRANGERS)
def test_a_stranger_gets_nothing(fragile, stranger):
    home = fragile.embedded.home
    with pytest.raises(grpc.RpcError) as refusal:
        frames_for(fragile, STRANGERS[stranger](home.authority(), home))
    assert refusal.value.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.PERMISSION_DENIED)
    assert [each.online for each in fragile.client.hospitals()] == [True] * 3


def test_a_member_is_welcomed(fragile):
    home = fragile.embedded.home
    guest = home.authority().issue("guest")
    (home.members / "guest.pem").write_bytes(guest.cert)
    try:
        assert frames_for(fragile, guest) == stream.WELCOME
    finally:
        (home.members / "guest.pem").unlink()
        eventually(lambda: len(fragile.client.hospitals()) == 3)


def test_one_spec_gives_one_model_whatever_the_timing(fragile):
    _, first = fragile.train(rounds=3)
    _, delayed = fragile.train(rounds=3, conditions={"hospital-1": {"latency_ms": 100}})
    _, reseeded = fragile.train(rounds=3, seed=1)
    assert hashes(first) == hashes(delayed)
    assert set(hashes(first)).isdisjoint(hashes(reseeded))
