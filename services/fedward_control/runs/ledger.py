"""The ledger in the database. Control orders entries: it has no key, and signs nothing."""

from sqlalchemy import Connection, insert, select

from fedward.ledger.entries import ENTRIES, ORIGIN
from fedward.payload import unpack_files
from fedward.protocol.control import ResumePoint
from fedward_control.errors import ConflictError, NotFoundError
from fedward_db.control.tables import ledger, trees
from fedward_db.ledger import StoredLedger, parsed


def stored(connection: Connection) -> StoredLedger:
    """Control's ledger, read and written through this connection."""
    return StoredLedger(connection, ledger)


def append_round(connection: Connection, run: int, entries: bytes, published: bytes) -> None:
    """Store a round's entries, which must follow the last, and the trees that they publish."""
    added = ENTRIES.validate_json(entries)
    stored_ledger = stored(connection)
    length, head = stored_ledger.tip()
    if (added[0].index, added[0].previous) != (length, head or ORIGIN):
        raise ConflictError(f"the entries of run {run} do not follow the ledger's last")
    stored_ledger.append(added)
    if published:
        files = unpack_files(published)
        known = set(connection.scalars(select(trees.c.sha256).filter_by(run=run)))
        rows = [{"run": run, "sha256": name, "tree": files[name]} for name in files.keys() - known]
        if rows:
            connection.execute(insert(trees), rows)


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
