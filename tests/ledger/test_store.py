import pytest
from sqlalchemy import event, func, insert, select

from fedward.ledger.entries import ENTRIES
from fedward_control.errors import ConflictError
from fedward_control.runs import ledger, queue
from fedward_db.control.tables import rounds, runs
from fedward_db.engine import open_database
from fedward_hospital.store.ledger_copy import LedgerCopy
from tests.ledger.parties import SIGNERS, Writer, honest, news

HISTORY = honest()
BY_ROUND = {1: HISTORY[:14], 2: HISTORY[14:]}


@pytest.fixture
def control(database_url):
    engine = open_database(database_url, "control")
    run = {"key": "k", "dataset": "d", "status": "running", "rounds": 2, "completed_rounds": 0}
    times = {"attempts": 0, "created_at": func.now(), "updated_at": func.now()}
    plan = {"spec": {"best_by": "f1", "keep_checkpoints": 2}}
    with engine.begin() as connection:
        connection.execute(insert(runs).values(plan=plan, **run, **times))
    yield engine
    engine.dispose()


def commit(engine, record, n, entries):
    parts = dict.fromkeys(("model", "state", "trees", "assessment"), b"")
    parts["round"] = record.model_copy(update={"round": n}).model_dump_json().encode()
    with engine.begin() as connection:
        queue.commit(connection, 1, parts | {"entries": ENTRIES.dump_json(entries)})


def counts(engine):
    with engine.connect() as connection:
        stored = connection.scalar(select(func.count()).select_from(rounds))
        return stored, ledger.stored(connection).tip()[0]


@pytest.fixture(scope="module")
def record(federation):
    return federation.train(rounds=1, model={"max_steps": 1})[1][0]


def test_a_round_and_its_entries_are_stored_together_and_once(control, record):
    for _ in range(2):
        commit(control, record, 1, BY_ROUND[1])
    assert counts(control) == (1, 14)
    with pytest.raises(ConflictError, match="does not wait for round 1"):
        commit(control, record, 1, Writer.begun().round("another").chain.added)
    with pytest.raises(ConflictError, match="do not follow"):
        commit(control, record, 2, BY_ROUND[2][1:])
    assert counts(control) == (1, 14)
    commit(control, record, 2, BY_ROUND[2])
    with control.connect() as connection:
        resume_point = ledger.resume_point(connection, 1)
        assert len(ledger.stored(connection).entries_from(0, 3)) == 14
    assert resume_point.keys_and_last == [*HISTORY[:7], HISTORY[-1]]
    assert resume_point.of_run == [*HISTORY[7:13], *HISTORY[14:]]


def test_following_a_run_takes_the_same_work_however_long_the_ledger_is(tmp_path):
    engine, steps = open_database(f"sqlite:///{tmp_path}/shard", "shard"), []
    copy, chain, work = LedgerCopy(engine, SIGNERS["hospital-1"]), None, []

    @event.listens_for(engine, "checkout")
    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    for run in range(1, 31):
        chain = Writer.begun(chain, run).round().chain
        steps.clear()
        assert copy.follow(news(chain.added, 7 * run * (run > 1))).length == chain.length
        work.append(len(steps))
    assert 0 < work[-1] <= work[2]
