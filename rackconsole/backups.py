"""A backup is a folder with a copy of the SQLite database and the secret key. Either database can load it."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor

from rackconsole import data_folder, environment
from rackconsole.data_folder import DATABASE, SECRET_KEY

MIGRATIONS = "django_migrations"


class Refused(Exception):
    pass


def back_up(folder: Path) -> None:
    """Copy the database and the secret key into a new folder, without migrating or blocking writers."""
    if connection.vendor != "sqlite":
        raise Refused("DATABASE_URL names PostgreSQL, which pg_dump backs up")
    if not connection.introspection.table_names():
        raise Refused(f"there is no database in {settings.DATA_DIR}")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise Refused(f"{folder} is not empty")
    if not environment.text("RACKCONSOLE_SECRET_KEY"):
        shutil.copy(settings.DATA_DIR / SECRET_KEY, folder)
    # Named last, so that a copy that was cut short is never taken for a backup.
    partial = data_folder.create_private(folder / "partial")
    with closing(sqlite3.connect(partial)) as copy:
        connection.connection.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # One file, which a read-only mount can open.
    partial.rename(folder / DATABASE)


def restore(folder: Path) -> None:
    """Load a backup into an empty database, all or nothing. The caller then migrates it."""
    if not (folder / DATABASE).is_file():
        raise Refused(f"{folder} is not a backup: it has no {DATABASE}")
    if connection.introspection.table_names():
        raise Refused(f"the database {connection.settings_dict['NAME']} is not empty")
    with closing(sqlite3.connect(f"{(folder / DATABASE).absolute().as_uri()}?mode=ro", uri=True)) as source:
        source.execute("BEGIN")
        if source.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise Refused("the backup is damaged")
        migrations = _migrations_of(source)
        # The rows come last, in one transaction, so a restore that is cut short can be repeated.
        _restore_key(folder)
        if connection.vendor == "sqlite":
            source.backup(connection.connection)
        else:
            _load_into_postgres(source, migrations)


def _restore_key(folder: Path) -> None:
    """Restore the secret key, which signed running ranks' tokens and people's sessions."""
    if (folder / SECRET_KEY).exists():
        key = (folder / SECRET_KEY).read_text()
        with data_folder.create_private(settings.DATA_DIR / SECRET_KEY).open("w") as file:
            file.write(key)
            file.flush()
            os.fsync(file.fileno())


def _migrations_of(source: sqlite3.Connection) -> list[Migration]:
    """Return the migrations that the backup has had, in the order in which they apply."""
    applied = set(source.execute(f"SELECT app, name FROM {MIGRATIONS}"))
    executor = MigrationExecutor(connection)
    if unknown := applied - executor.loader.graph.nodes.keys():
        raise Refused(f"the backup is from a newer version, which has the migration {'.'.join(min(unknown))}")
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    return [migration for migration, _ in plan if (migration.app_label, migration.name) in applied]


@transaction.atomic
def _load_into_postgres(source: sqlite3.Connection, migrations: list[Migration]) -> None:
    """Copy every row to PostgreSQL as SQLite's own text, so that no default or rounding touches it."""
    MigrationExecutor(connection).migrate([], plan=[(migration, False) for migration in migrations])
    quote = connection.ops.quote_name
    last_ids = dict(source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0"))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")  # The migrations have made some immediate.
        for table in connection.introspection.table_names():
            rows = source.execute(f"SELECT * FROM {quote(table)}")
            columns = ", ".join(quote(name) for name, *_ in rows.description)
            cursor.execute(f"DELETE FROM {quote(table)}")  # Whatever the migrations put there.
            with cursor.cursor.copy(f"COPY {quote(table)} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            if table in last_ids:  # Not the highest id: those of deleted rows must not come back.
                cursor.execute(
                    "SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last_ids[table]]
                )
            cursor.execute(f"ANALYZE {quote(table)}")
