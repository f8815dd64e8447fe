import grpc
import pytest

from fedward.errors import FedwardError
from fedward.link import invitations, stream
from fedward_cli.launch.home import Home
from tests.faults.test_link import frames_for
from tests.fixtures import eventually


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.prepare(["hospital-1"])
    return home


def members(home):
    return sorted(member.stem for member in home.members.glob("*.pem"))


def test_an_invited_hospital_gets_in_with_its_own_key_until_it_is_revoked(fragile, tmp_path):
    home = fragile.embedded.home
    request = invitations.make_request("st-marys", tmp_path)
    _, invitation = home.invite(request)
    assert b"PRIVATE" not in request + invitation
    identity = invitations.accept(invitation, tmp_path)
    assert frames_for(fragile, identity) == stream.WELCOME
    home.revoke("st-marys")
    with pytest.raises(grpc.RpcError, match="not a member"):
        frames_for(fragile, identity)
    eventually(lambda: len(fragile.client.hospitals()) == 3)


def test_invitations_and_revocations_outlast_the_next_start(home, tmp_path):
    home.invite(invitations.make_request("st-marys", tmp_path / "site"))
    home.revoke("hospital-1")
    assert home.prepare(["hospital-1", "hospital-2"]) == ["hospital-2"]
    assert members(home) == ["hospital-2", "st-marys"]
    home.undo_revocation("hospital-1")
    home.revoke("st-marys")
    home.prepare(["hospital-1"])
    assert members(home) == ["hospital-1"]


def test_a_name_cannot_be_taken_over(home, tmp_path):
    request = invitations.make_request("st-marys", tmp_path / "first")
    _, invitation = home.invite(request)
    assert home.invite(request)[1] == invitation
    with pytest.raises(FedwardError, match="already a member"):
        home.invite(invitations.make_request("st-marys", tmp_path / "second"))
    with pytest.raises(FedwardError, match="not made with the key"):
        invitations.accept(invitation, tmp_path / "second")


@pytest.mark.parametrize("name", ["aggregator", "Hospital-2", "reference", "../x"])
def test_a_reserved_or_unsafe_name_is_refused(name, tmp_path):
    with pytest.raises(FedwardError, match="name"):
        invitations.make_request(name, tmp_path)


def test_other_files_are_refused(home, tmp_path):
    request = invitations.make_request("st-marys", tmp_path / "site")
    with pytest.raises(FedwardError, match="not a request"):
        home.invite(request[:-60])
    with pytest.raises(FedwardError, match="not an invitation"):
        invitations.accept(request, tmp_path / "site")
    assert members(home) == ["hospital-1"]
