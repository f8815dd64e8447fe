"""Migrations lose nothing, refuse what is not theirs, and can be drafted."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, create_engine, inspect
from sqlalchemy.exc import IntegrityError

from fedward import __version__
from fedward.errors import FedwardError
from fedward_db import engine as opening
from fedward_db.engine import open_database
from tests.checkout import ROOT
from tests.released import stored

SCHEMAS = ["control", "shard"]
OTHER = {"control": "shard", "shard": "control"}

COPY_EVERY_TABLE = """
    for table in sa.inspect(op.get_bind()).get_table_names():
        if table != "alembic_version":
            with op.batch_alter_table(table, recreate=RECREATE) as batch:
                batch.add_column(sa.Column("added", sa.Text()))
"""


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def released(request, tmp_path):
    """The address of a database of each schema, as the release left it."""
    postgres = request.getfixturevalue("postgres") if request.param == "postgres" else None
    urls = stored.unpack(stored.archive_of(request.param), tmp_path, postgres)
    return {"control": urls["control"], "shard": urls["hospital-1"]}


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    """Gives a schema one more migration, `next`, in a copy of the package."""
    package = shutil.copytree(opening.files("fedward_db"), tmp_path / "package")
    monkeypatch.setattr(opening, "files", lambda _name: package)

    def add(schema, body):
        header = "import sqlalchemy as sa\nfrom alembic import op\n"
        header += f"revision, down_revision = 'next', '{revisions(schema)[-1]}'\n"
        (package / schema / "migrations" / "next.py").write_text(f"{header}def upgrade():{body}")

    return add


def revisions(schema):
    scripts = ScriptDirectory.from_config(opening.alembic_config(schema))
    return [script.revision for script in scripts.walk_revisions()][::-1]


@contextmanager
def connected(url):
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg2:"))
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def state(url):
    with connected(url) as connection:
        revision = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar_one()
    return revision, stored.contents(url)


def row_counts(url):
    return {name: table["rows"] for name, table in stored.contents(url).items()}


def fill_empty_tables(url, source):
    """Give each empty table the rows of its namesake in another database."""
    with connected(url) as target, connected(source) as origin:
        metadata = MetaData()
        metadata.reflect(target)
        for table in metadata.sorted_tables:
            if inspect(origin).has_table(table.name) and not target.execute(table.select()).first():
                rows = origin.execute(table.select()).mappings().all()
                if rows:
                    target.execute(table.insert(), rows)


@pytest.mark.parametrize("schema", SCHEMAS)
def test_each_migration_keeps_every_row(database_url, tmp_path, monkeypatch, schema):
    urls = stored.unpack(stored.archive_of("sqlite"), tmp_path)
    source = urls["control" if schema == "control" else "hospital-1"]
    last_released, upgrade = state(source)[0], command.upgrade
    has_released_tables = True
    before = {}
    for revision in revisions(schema):
        monkeypatch.setattr(command, "upgrade", lambda config, _, to=revision: upgrade(config, to))
        open_database(database_url, schema).dispose()
        assert state(database_url)[0] == revision
        assert before.items() <= row_counts(database_url).items(), revision
        if has_released_tables:
            fill_empty_tables(database_url, source)
        has_released_tables &= revision != last_released
        before = row_counts(database_url)
    assert row_counts(source).items() <= before.items()


@pytest.mark.parametrize("schema", SCHEMAS)
def test_altering_every_table_keeps_every_row(released, add_migration, schema):
    url = released[schema]
    open_database(url, schema).dispose()
    before = stored.contents(url)
    recreate = "always" if url.startswith("sqlite") else "auto"
    add_migration(schema, COPY_EVERY_TABLE.replace("RECREATE", repr(recreate)))
    open_database(url, schema).dispose()
    after = stored.contents(url)
    for table in after.values():
        del table["columns"]["added"]
    assert after == before


def test_altered_runs_keep_their_foreign_keys_and_use_no_id_again(released, add_migration):
    """The release deleted its last run, so the next id is not the greatest plus one."""
    body = """
    with op.batch_alter_table("runs") as batch:
        batch.alter_column("dataset", nullable=True)
    """
    add_migration("control", body)
    engine = open_database(released["control"], "control")
    metadata = MetaData()
    metadata.reflect(engine)
    runs, rounds = metadata.tables["runs"], metadata.tables["rounds"]
    with engine.connect() as connection:
        last = dict(connection.execute(runs.select().order_by(runs.c.id.desc())).first()._mapping)
        last_id = last.pop("id")
        added = connection.execute(runs.insert().values(last))
        assert added.inserted_primary_key.id == last_id + 2

        rounds_of_last = rounds.select().filter_by(run=last_id)
        assert connection.execute(rounds_of_last).all()
        connection.execute(runs.delete().filter_by(id=last_id))
        assert not connection.execute(rounds_of_last).all()
    engine.dispose()


def test_a_migration_that_orphans_rows_changes_nothing(released, add_migration):
    body = """
    op.add_column("runs", sa.Column("added", sa.Text()))
    op.execute("UPDATE rounds SET run = -run")
    """
    add_migration("control", body)
    before = state(released["control"])
    with pytest.raises((FedwardError, IntegrityError), match="rounds"):
        open_database(released["control"], "control")
    assert state(released["control"]) == before


@pytest.mark.parametrize(("schema", "owner"), [("control", "control"), ("shard", "a hospital")])
def test_the_database_of_the_other_schema_is_refused(released, schema, owner):
    before = state(released[schema])
    with pytest.raises(FedwardError, match=f"belongs to {owner}"):
        open_database(released[schema], OTHER[schema])
    assert state(released[schema]) == before
    open_database(released[schema], schema).dispose()


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_newer_database_is_refused_with_both_versions(database_url, schema):
    open_database(database_url, schema).dispose()
    with connected(database_url) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'future'")
    before = state(database_url)
    both = f'"future".* {__version__} .*"{revisions(schema)[-1]}"'
    with pytest.raises(FedwardError, match=both):
        open_database(database_url, schema)
    assert state(database_url) == before


@pytest.mark.parametrize("schema", SCHEMAS)
def test_alembic_drafts_a_migration_that_applies(tmp_path, monkeypatch, schema):
    package = shutil.copytree(opening.files("fedward_db"), tmp_path / "db" / "fedward_db")
    shutil.copy(ROOT / "alembic.ini", tmp_path)
    (package / schema / "notes.py").write_text(
        "from sqlalchemy import Column, Table\n"
        f"from fedward_db.{schema}.tables import metadata\n"
        "from fedward_db.utc_datetime import UtcDateTime\n"
        "Table('notes', metadata, Column('at', UtcDateTime))\n"
    )
    revision = [sys.executable, "-m", "alembic", "--name", schema, "revision", "-m", "Notes."]
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    for options in (["--autogenerate", "--rev-id", "notes"], ["--rev-id", "blank"]):
        subprocess.run([*revision, *options], cwd=tmp_path, env=environment, check=True)
    assert "fedward" not in (package / schema / "migrations" / "notes.py").read_text()

    monkeypatch.setattr(opening, "files", lambda _name: package)
    url = f"sqlite:///{tmp_path}/database.sqlite"
    open_database(url, schema).dispose()
    reached, tables = state(url)
    assert reached == "blank"
    assert list(tables["notes"]["columns"]) == ["at"]
