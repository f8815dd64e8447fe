import pytest

from fedward.errors import FedwardError
from fedward.ledger.messages import Head, LedgerUpdate
from fedward_db.engine import open_database
from fedward_hospital.store.ledger_copy import LedgerCopy
from tests.ledger.parties import SIGNERS, Writer, forked, honest, news, rechained

ENTRIES = honest(3)


@pytest.fixture
def copy(shard_engine):
    return LedgerCopy(shard_engine, SIGNERS["hospital-1"])


def test_a_copy_grows_whatever_was_guessed_of_its_length(copy):
    assert copy.follow(news(ENTRIES, start=14)).length == 0
    first_round = news(ENTRIES).model_copy(update={"entries": ENTRIES[:14]})
    assert copy.follow(first_round).length == 14
    assert copy.follow(news(ENTRIES, start=8)).alarm is None
    assert copy.entries() == ENTRIES


def test_the_rules_hold_across_batches(copy):
    writer = Writer.begun()
    for name in ("hospital-1", "hospital-2", "hospital-3"):
        writer.vote(name, "hospital-5")
    writer.seal()
    copy.follow(news(writer.chain.added))
    known = writer.chain.length
    writer.run_state.revoked.clear()
    assert copy.follow(news(writer.round().chain.added, known)).alarm.endswith("revoked in run 1")


@pytest.mark.parametrize(
    ("shown", "alarm"),
    [
        (lambda ours, theirs: news(ours[:14], 14), "cut from 20 entries to 14"),
        (lambda ours, theirs: news(theirs, 20), "rewritten, up to entry 19"),
        (lambda ours, theirs: news(theirs), "entry 19 is bad: it is not the one that was there"),
        (lambda ours, theirs: news(rechained([*ours, ours[9]]), 20), "entry 20 is bad"),
    ],
)
def test_an_alarm_lasts_and_stops_forest_work_until_a_reset(copy, shown, alarm):
    ours, theirs = forked()
    copy.follow(news(ours))
    assert alarm in copy.follow(shown(ours, theirs)).alarm
    assert alarm in copy.follow(news(ours)).alarm
    assert copy.entries() == ours
    with pytest.raises(FedwardError, match=f"no forest work.*{alarm}"), copy.trying([]):
        pass
    copy.reset()
    assert copy.follow(news(theirs)).alarm is None


def test_two_histories_shown_to_two_hospitals_alarm_both(tmp_path):
    copies = [
        LedgerCopy(open_database(f"sqlite:///{tmp_path}/{name}", "shard"), SIGNERS[name])
        for name in ("hospital-1", "hospital-2")
    ]
    shown = list(zip(copies, forked(), strict=True))
    statuses = [copy.follow(news(history)) for copy, history in shown]
    assert [each.alarm for each in statuses] == [None, None]
    heads = [each.head for each in statuses]
    assert [copy.follow(news(history, 20, heads)).alarm for copy, history in shown] == [
        "the ledger has forked: hospital-2 holds another entry 19",
        "the ledger has forked: hospital-1 holds another entry 19",
    ]


def test_a_head_that_a_hospital_made_up_alarms_nobody(copy):
    made_up = (
        rechained([*ENTRIES[:9], ENTRIES[13]])[-1],
        ENTRIES[9].model_copy(update={"index": 99}),
    )
    heads = [Head.signed(entry, SIGNERS["hospital-2"]) for entry in made_up]
    assert copy.follow(news(ENTRIES, heads=heads)).alarm is None


def test_a_rounds_pending_entries_are_checked_and_not_kept(copy):
    copy.follow(news(ENTRIES[:14]))
    with copy.trying(ENTRIES[14:19]) as chain:
        assert len(chain.run_state(1).trees) == 10
    assert copy.follow(LedgerUpdate(length=14, head=ENTRIES[13].hash)).length == 14
    forged = ENTRIES[14].model_copy(update={"signature": ENTRIES[15].signature})
    pending = rechained([*ENTRIES[:14], forged])[14:]
    with pytest.raises(FedwardError, match="entry 14 is bad"), copy.trying(pending):
        pass
    assert copy.status().alarm
