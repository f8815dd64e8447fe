import hashlib
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from hypothesis import given
from hypothesis import strategies as st

from fedward.errors import FedwardError
from fedward.ledger.chain import BadEntryError, Chain
from fedward.ledger.entries import Key, Signer
from fedward.ledger.export import Export, verify
from fedward.ledger.messages import Head
from fedward.link.identity import Identity
from tests.ledger.parties import AUTHORITY, SIGNERS, Writer, forked, honest, rechained

ENTRIES = honest()
TREE, SEAL = 9, 13


def first_bad(entries, heads=(), authority=AUTHORITY.ca):
    items = [each if isinstance(each, dict) else each.model_dump() for each in entries]
    with pytest.raises(BadEntryError) as caught:
        verify(Export(items=items, heads=heads), authority)
    return caught.value.index, caught.value.fault


def changed(at, **fields):
    return [*ENTRIES[:at], ENTRIES[at].model_copy(update=fields), *ENTRIES[at + 1 :]]


def test_an_entry_is_hashed_and_signed_as_documented():
    def dumps(value):
        return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()

    entry = json.loads(ENTRIES[TREE].model_dump_json())
    assert entry.pop("hash") == hashlib.sha256(dumps(entry)).hexdigest()
    assert entry["previous"] == ENTRIES[TREE - 1].hash
    (key,) = (e.body["key"] for e in ENTRIES if (e.kind, e.author) == ("key", entry["author"]))
    message = b"fedward ledger\n" + dumps([entry["kind"], entry["author"], entry["body"]])
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    public.verify(bytes.fromhex(entry["signature"]), message)


def test_a_changed_entry_is_named_even_if_the_hashes_are_made_good():
    tampered = changed(TREE, body=ENTRIES[TREE].body | {"sha256": "0" * 64})
    assert first_bad(tampered) == (TREE, "it has changed since it was hashed")
    assert first_bad(rechained(tampered)) == (TREE, "its signature is not that of hospital-2")


def test_a_removed_entry_is_found():
    tampered = ENTRIES[:TREE] + ENTRIES[TREE + 1 :]
    assert first_bad(tampered) == (TREE, "it is missing, and entry 10 stands in its place")
    index, fault = first_bad(rechained(tampered))
    assert (index, "after other entries" in fault) == (SEAL - 1, True)


def test_reordered_entries_are_found():
    tampered = [*ENTRIES[:TREE], ENTRIES[TREE + 1], ENTRIES[TREE], *ENTRIES[TREE + 2 :]]
    assert first_bad(tampered)[0] == TREE
    assert first_bad(rechained(tampered))[0] == SEAL


@given(
    st.lists(st.integers(0, len(ENTRIES) - 1), max_size=4), st.integers(0, 18), st.integers(0, 4)
)
def test_no_splice_of_true_entries_passes(inserted, at, removed):
    tampered = [*ENTRIES[:at], *(ENTRIES[k] for k in inserted), *ENTRIES[at + removed :]]
    if tampered != ENTRIES:
        head = Head.signed(ENTRIES[-1], SIGNERS["hospital-1"])
        assert first_bad(rechained(tampered), [head])[0] >= at


def test_a_forged_signature_is_found():
    by_another = ENTRIES[TREE + 1].signature
    for signature in (by_another, "00" * 64, "ab"):
        assert first_bad(rechained(changed(TREE, signature=signature)))[0] == TREE
    assert first_bad(rechained(changed(TREE, author="nobody"))) == (
        TREE,
        "nobody has announced no key",
    )


def test_nobody_can_swap_a_hospitals_key():
    true, thief = SIGNERS["hospital-1"].introduction, SIGNERS["hospital-2"]
    foreign = Signer(Identity.new_authority().issue("hospital-1"))
    with_true_certificate = foreign.sign(Key(**true.body | {"key": foreign.public_key}))
    with_own_certificate = thief.introduction.model_copy(update={"author": "hospital-1"})
    for statement, fault in (
        (foreign.introduction, "not from this federation's authority"),
        (with_true_certificate, "does not vouch for this key"),
        (with_own_certificate, "is not that of hospital-1"),
    ):
        with pytest.raises(FedwardError, match=fault):
            Chain(AUTHORITY.ca).append(statement)


def test_a_ledger_of_another_authority_is_refused():
    assert first_bad(ENTRIES, authority=Identity.new_authority().ca)[0] == 0


def test_a_cut_or_forked_ledger_is_found_by_a_signed_head():
    ours, theirs = forked()
    head = Head.signed(theirs[-1], SIGNERS["hospital-3"])
    assert first_bad(ours, [head]) == (
        19,
        "the ledger has forked: hospital-3 holds another entry 19",
    )
    assert first_bad(ours[: SEAL + 1], [head])[0] == SEAL + 1
    assert first_bad(ours[:SEAL]) == (SEAL, "it is missing: the entries end within a round")


@pytest.mark.parametrize("item", [{}, {"index": "9"}, ENTRIES[TREE].model_dump() | {"more": 1}])
def test_a_malformed_entry_is_a_bad_entry(item):
    assert first_bad([*ENTRIES[:TREE], item])[0] == TREE


def test_only_the_aggregator_seals_a_round():
    with pytest.raises(FedwardError, match="only the aggregator"):
        Writer.begun().seal(author="hospital-1")


def test_the_quota_stops_a_flood_and_takes_none_of_it():
    writer = Writer.begun(quota=2)
    before = writer.chain.length
    with pytest.raises(FedwardError, match="over its quota of 2"):
        writer.chain.append(*(writer.publication("hospital-1", id=id) for id in range(3)))
    assert (writer.chain.length, writer.run_state.trees) == (before, [])
    writer.round().round().round()
    assert writer.run_state.published["hospital-1"] == 3


def test_a_statement_counts_once_and_only_where_it_was_made():
    writer = Writer.begun()
    statement = writer.publication("hospital-1")
    writer.chain.append(statement)
    with pytest.raises(FedwardError, match="it is tree 0 of hospital-1, not 1"):
        writer.chain.append(statement)
    with pytest.raises(FedwardError, match="another run 1"):
        writer.publish("hospital-2", run_key="f" * 32)
    with pytest.raises(FedwardError, match="outsider does not publish"):
        writer.publish("outsider")


def test_a_majority_revokes_a_publisher_in_that_run_alone():
    writer = Writer.begun().round()
    writer.vote("hospital-1", "hospital-5")
    writer.vote("hospital-2", "hospital-5")
    with pytest.raises(FedwardError, match="already given its verdict"):
        writer.vote("hospital-2", "hospital-5")
    assert writer.run_state.revoked == []
    writer.vote("hospital-3", "hospital-5")
    assert writer.run_state.revoked == ["hospital-5"]
    assert "hospital-5" not in dict(writer.run_state.standing)
    for act in (writer.publish, writer.vote):
        with pytest.raises(FedwardError, match="hospital-5 has been revoked in run 1"):
            act("hospital-5")
    writer.seal()
    Writer.begun(writer.chain, run=2).round()
    exported = Export(items=writer.chain.added)
    assert verify(exported).revocations == {1: ["hospital-5"]}


def test_a_later_verdict_replaces_an_earlier_one():
    writer = Writer.begun()
    writer.vote("hospital-1", "hospital-5")
    writer.vote("hospital-2", "hospital-5")
    writer.seal()
    writer.vote("hospital-1")
    writer.vote("hospital-3", "hospital-5")
    assert writer.run_state.revoked == []
