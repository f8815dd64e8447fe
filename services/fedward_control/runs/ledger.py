"""The ledger in the database. Control orders entries: it has no key, and signs nothing."""

from collections.abc import Mapping
from datetime import UTC, datetime

from sqlalchemy import Connection, delete, insert, select

from fedward.dataset import hospital_order
from fedward.ledger.entries import ENTRIES, ORIGIN
from fedward.ledger.messages import Copy, CopyStatus, Head, LedgerStatus
from fedward.payload import Payload
from fedward.protocol.control import ResumePoint
from fedward_control.errors import ConflictError, NotFoundError
from fedward_db.control.tables import ledger, testimonies, trees
from fedward_db.ledger import StoredLedger, parsed


def stored(connection: Connection) -> StoredLedger:
    """Control's ledger, read and written through this connection."""
    return StoredLedger(connection, ledger)


def files_in(payload: bytes) -> dict[str, bytes]:
    """The files that the aggregator sent as the arrays of one payload, by name."""
    return {name: array.tobytes() for name, array in Payload.from_bytes(payload).arrays.items()}


def append_round(connection: Connection, run: int, entries: bytes, published: bytes) -> None:
    """Store a round's entries, which must follow the last, and the trees that they publish."""
    added = ENTRIES.validate_json(entries)
    stored_ledger = stored(connection)
    length, head = stored_ledger.tip()
    if (added[0].index, added[0].previous) != (length, head or ORIGIN):
        raise ConflictError(f"the entries of run {run} do not follow the ledger's last")
    stored_ledger.append(added)
    if published:
        files = files_in(published)
        known = set(connection.scalars(select(trees.c.sha256).filter_by(run=run)))
        new = files.keys() - known
        if new:
            rows = [{"run": run, "sha256": name, "tree": files[name]} for name in new]
            connection.execute(insert(trees), rows)


def has_round(connection: Connection, entries: bytes) -> bool:
    """Whether these very entries are stored: two aggregators may sign one round differently."""
    return stored(connection).holds(ENTRIES.validate_json(entries)[-1])


def resume_point(connection: Connection, run: int) -> ResumePoint:
    """The entries that the aggregator needs to go on with a run."""
    stored_ledger = stored(connection)
    return ResumePoint(
        keys_and_last=parsed(stored_ledger.keys_and_last()),
        of_run=parsed(stored_ledger.of_run(run)),
    )


def read_tree(connection: Connection, sha256: str) -> bytes:
    """The file of the published tree with this hash."""
    tree: bytes | None = connection.scalar(select(trees.c.tree).filter_by(sha256=sha256).limit(1))
    if tree is None:
        raise NotFoundError("no stored tree has that hash. Trees are deleted with their run.")
    return tree


def record_copies(connection: Connection, statuses: Mapping[str, CopyStatus]) -> None:
    """Replace what each of these hospitals last said of its copy."""
    now = datetime.now(UTC)
    connection.execute(delete(testimonies).where(testimonies.c.hospital.in_(statuses)))
    rows = [
        {"hospital": name, "record": each.model_dump_json(), "heard_at": now}
        for name, each in statuses.items()
    ]
    connection.execute(insert(testimonies), rows)


def heads(connection: Connection) -> list[Head]:
    """The last signed head of each hospital that has one."""
    return [status.head for _, status, _ in _reported_copies(connection) if status.head]


def status(connection: Connection) -> LedgerStatus:
    """Control's ledger, and whether each hospital's copy agrees with it."""
    stored_ledger = stored(connection)
    copies = [
        Copy(
            hospital=name,
            entries=status.length,
            hash=status.head.entry.hash if status.head else None,
            agrees=not status.head or stored_ledger.holds(status.head.entry),
            alarm=status.alarm,
            heard_at=heard_at,
        )
        for name, status, heard_at in _reported_copies(connection)
    ]
    length, head = stored_ledger.tip()
    ok = all(copy.agrees and not copy.alarm for copy in copies)
    return LedgerStatus(ok=ok, entries=length, hash=head, copies=copies)


def _reported_copies(connection: Connection) -> list[tuple[str, CopyStatus, datetime]]:
    rows = sorted(connection.execute(select(testimonies)), key=lambda row: hospital_order(row[0]))
    return [(name, CopyStatus.model_validate_json(record), at) for name, record, at in rows]
