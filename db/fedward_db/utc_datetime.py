"""A column type for times that keep their zone on both databases."""

from datetime import UTC, datetime

from sqlalchemy import DateTime, Dialect, TypeDecorator


class UtcDateTime(TypeDecorator[datetime]):
    """A time that is written in UTC. SQLite drops the zone, so reading puts it back."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """The stored time, with a zone."""
        if value is None or value.tzinfo:
            return value
        return value.replace(tzinfo=UTC)
