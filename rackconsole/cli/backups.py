"""Commands that copy the whole database."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

folder_argument = click.argument("folder", type=click.Path(path_type=Path))


@click.command()
@folder_argument
def backup(folder: Path) -> None:
    """Copy the SQLite database and the secret key into a new FOLDER.

    The server may be running. For PostgreSQL, use pg_dump.
    """
    with _database("Nothing was backed up"):
        from rackconsole import backups

        backups.back_up(folder)
    click.echo(f"Backed up to {folder}.")


@click.command()
@folder_argument
def restore(folder: Path) -> None:
    """Load the backup in FOLDER into an empty database.

    With DATABASE_URL set, this moves a console from SQLite to PostgreSQL.
    """
    with _database("Nothing was restored"):
        from rackconsole import backups, startup

        backups.restore(folder)
    startup.open_database()
    click.echo(f"Restored from {folder}.")


@contextmanager
def _database(failure: str) -> Iterator[None]:
    from django.db import Error

    from rackconsole import backups, startup

    startup.load_django()
    try:
        yield
    except (backups.Refused, Error, sqlite3.Error, OSError) as error:
        raise click.ClickException(f"{failure}: {' '.join(str(error).split()).rstrip('.')}.") from None
