import sqlite3
from contextlib import closing
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import OperationalError

from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward.system.discovery import collect
from fedward_data.shard.inbox import import_bundle
from fedward_data.splitting.distribution import distribute, split_own
from fedward_data.splitting.staging import stage
from fedward_db.engine import open_database
from tests.fixtures import SMALL_ECG


@pytest.mark.parametrize("schema", ["control", "shard"])
def test_the_migrations_make_the_tables(database_url, schema):
    collect(f"fedward_db.{schema}", "metadata")
    metadata = import_module(f"fedward_db.{schema}.tables").metadata
    open_database(database_url, schema).dispose()
    engine = open_database(database_url, schema)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """Two hospitals' parts of one data set, and the whole of it as a site's own."""
    folder = tmp_path_factory.mktemp("bundles")
    dataset = DatasetSpec.model_validate(SMALL_ECG)
    staged = stage(dataset, folder / "cache")
    distribute(staged, dataset, ["a", "b"], folder, reference=False)
    split_own(staged, dataset, folder / "own")
    return {name: folder / name / "synthetic-ecg.bundle" for name in ("a", "b", "own")}


def signals_in(source):
    query = "SELECT samples FROM signals ORDER BY recording, chunk"
    if hasattr(source, "connect"):
        with source.connect() as connection:
            return [bytes(row[0]) for row in connection.exec_driver_sql(query)]
    with closing(sqlite3.connect(source)) as bundle:
        return [row[0] for row in bundle.execute(query)]


def test_a_bundle_replaces_the_data_set_of_its_name(shard_engine, bundles):
    for name in ("a", "b", "b"):
        import_bundle(shard_engine, bundles[name])
        assert signals_in(shard_engine) == signals_in(bundles[name])


def test_a_broken_bundle_leaves_the_shard_as_it_was(shard_engine, bundles, tmp_path):
    import_bundle(shard_engine, bundles["a"])
    broken = tmp_path / "broken.bundle"
    broken.write_bytes(bundles["b"].read_bytes())
    with closing(sqlite3.connect(broken)) as bundle:
        bundle.execute("DROP TABLE beats")
    with pytest.raises((sqlite3.OperationalError, OperationalError), match="no such table"):
        import_bundle(shard_engine, broken)
    assert signals_in(shard_engine) == signals_in(bundles["a"])


def test_a_simulation_never_replaces_a_sites_own_data(shard_engine, bundles):
    import_bundle(shard_engine, bundles["own"])
    with pytest.raises(FedwardError, match="its own data"):
        import_bundle(shard_engine, bundles["a"])
    assert signals_in(shard_engine) == signals_in(bundles["own"])
