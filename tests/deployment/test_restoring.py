import sqlite3
from contextlib import closing

import pytest
from django.db.utils import ConnectionHandler

from rackconsole import backups
from rackconsole.data_folder import DATABASE, SECRET_KEY


@pytest.fixture
def empty_database(db, tmp_path, settings, monkeypatch):
    settings.DATA_DIR = tmp_path
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": tmp_path / DATABASE}
    with closing(ConnectionHandler({"default": database})["default"]) as connection:
        monkeypatch.setattr(backups, "connection", connection)
        yield connection


def test_a_restore_that_stops_at_the_key_leaves_no_database_and_can_be_repeated(empty_database, tmp_path):
    backup, key = tmp_path / "backup", tmp_path / SECRET_KEY
    backup.mkdir()
    (backup / SECRET_KEY).write_text("the old key")
    with closing(sqlite3.connect(backup / DATABASE)) as database:
        database.execute("CREATE TABLE django_migrations (app, name)")

    key.mkdir()
    with pytest.raises(IsADirectoryError):
        backups.restore(backup)
    assert empty_database.introspection.table_names() == []

    key.rmdir()
    backups.restore(backup)
    assert empty_database.introspection.table_names() == ["django_migrations"]
    assert key.read_text() == "the old key"
