"""A ledger in a table. Control and each hospital have one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from fedward.ledger.entries import Entry


def ledger_table(metadata: sa.MetaData) -> sa.Table:
    """Add the table `ledger` to a schema, and return it."""
    return sa.Table(
        "ledger",
        metadata,
        sa.Column("entry", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("run", sa.Integer),  # no foreign key: entries outlive their run
        sa.Column("record", sa.Text, nullable=False),  # a fedward.ledger.entries.Entry, as JSON
        sa.Index("ledger_by_run", "run", "kind", "entry"),
    )


@dataclass(frozen=True)
class StoredLedger:
    """Queries on a ledger table. A record is an entry as JSON, and lists are in ledger order."""

    connection: sa.Connection
    table: sa.Table

    def tip(self) -> tuple[int, str | None]:
        """Its length, and the hash of its last entry."""
        column = self.table.c
        query = sa.select(column.entry, column.hash).order_by(column.entry.desc()).limit(1)
        last = self.connection.execute(query).first()
        return (last.entry + 1, last.hash) if last else (0, None)

    def holds(self, entry: Entry) -> bool:
        """Whether the entry at this one's index has the same hash."""
        query = sa.select(self.table.c.hash).filter_by(entry=entry.index)
        return bool(self.connection.scalar(query) == entry.hash)

    def append(self, entries: Sequence[Entry]) -> None:
        """Store entries that the caller has verified."""
        rows = [
            {
                "entry": entry.index,
                "hash": entry.hash,
                "kind": entry.kind,
                "run": entry.body.get("run"),
                "record": entry.model_dump_json(),
            }
            for entry in entries
        ]
        self.connection.execute(sa.insert(self.table), rows)

    def records(self, *wanted: sa.ColumnElement[bool]) -> list[str]:
        """The records that meet all the conditions."""
        query = sa.select(self.table.c.record).where(*wanted).order_by(self.table.c.entry)
        return list(self.connection.scalars(query))

    def last(self) -> list[str]:
        """The last entry, if there is any."""
        column = self.table.c
        last_index = sa.select(sa.func.max(column.entry)).scalar_subquery()
        return self.records(column.entry == last_index)

    def keys_and_last(self) -> list[str]:
        """The entries that belong to no run, and the last one: what `Chain.resumed` needs."""
        return self.records(self.table.c.run.is_(None)) + self.last()

    def of_run(self, run: int) -> list[str]:
        """A run's entries, without the rounds before its last."""
        column = self.table.c
        latest = sa.select(sa.func.max(column.entry)).filter_by(run=run, kind="round")
        others = self.records(column.run == run, column.kind.in_(("run", "tree", "verdict")))
        return others + self.records(column.entry == latest.scalar_subquery())

    def entries_from(self, start: int, about: int) -> list[str]:
        """About so many entries from `start` on, up to the end of a round."""
        column = self.table.c
        rounds = sa.select(column.entry).filter_by(kind="round")
        rounds = rounds.where(column.entry >= start + about)
        end = self.connection.scalar(rounds.order_by(column.entry).limit(1))
        if end is None:
            return self.records(column.entry >= start)
        return self.records(column.entry.between(start, end))


def parsed(records: Iterable[str]) -> list[Entry]:
    """The entries that these records hold, unverified."""
    return [Entry.model_validate_json(record) for record in records]
