import json
import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import psycopg
import pytest

from rackconsole.client import Client
from tests.deployment import release
from tests.harness import Console, Visitor, assert_one_line_error
from tests.servers import private_postgres

every_release = pytest.mark.parametrize("name", release.RELEASES)


@every_release
def test_no_released_migration_has_been_edited(name):
    assert release.released_digests(name).items() <= release.migration_digests().items()


@every_release
def test_a_released_database_has_had_exactly_its_releases_migrations(name, tmp_path):
    backup = release.as_backup(tmp_path / "backup", name)
    with closing(sqlite3.connect(backup / "rackconsole.sqlite3")) as database:
        applied = database.execute("SELECT app, name FROM django_migrations").fetchall()
    ours = {f"apps/{app}/migrations/{it}.py" for app, it in applied if (release.ROOT / "apps" / app).is_dir()}
    assert ours == release.released_digests(name).keys()


def test_a_release_is_never_recorded_over():
    with pytest.raises(SystemExit, match="frozen"):
        release.record("format-1")


@pytest.mark.slow
@every_release
def test_a_released_database_is_migrated_in_place_and_read_through_the_api(console, name):
    release.as_backup(console.data_dir, name)

    assert_serves_the_released_data(console)


@pytest.mark.slow
@every_release
def test_a_released_database_moves_to_postgres_whole_or_not_at_all(tmp_path, name):
    backup, too_long = (release.as_backup(tmp_path / folder, name) for folder in ("backup", "too-long"))
    with closing(sqlite3.connect(too_long / "rackconsole.sqlite3")) as database, database:
        database.execute("UPDATE webhooks_webhook SET name = ?", ["x" * 51])

    with ExitStack() as stack:
        url = stack.enter_context(private_postgres())
        console = stack.enter_context(Console(tmp_path, DATABASE_URL=url, PGTZ="Asia/Tokyo"))
        assert_one_line_error(console.run("restore", too_long), "Nothing was restored", "webhooks_webhook")
        restored = console.run("restore", backup)
        assert restored.returncode == 0, restored.stderr

        # A restore into SQLite copies pages, and so says what the same migrations should leave.
        assert console.run("restore", backup, DATABASE_URL="").returncode == 0
        source = stack.enter_context(closing(sqlite3.connect(console.data_dir / "rackconsole.sqlite3")))
        with psycopg.connect(url) as target:
            assert_same_rows(source, target)
        assert_serves_the_released_data(console)


def assert_same_rows(source, target):
    def comparable(value):
        if isinstance(value, datetime):
            return value.astimezone(UTC).replace(tzinfo=None).isoformat(" ")
        return value

    tables = source.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
    )
    for (table,) in tables.fetchall():
        found = target.execute(f"SELECT * FROM {table}")
        columns = ", ".join(f'"{column.name}"' for column in found.description)
        is_json = [column.type_display == "jsonb" for column in found.description]
        expected = [
            [
                json.loads(value) if value and parse else value
                for value, parse in zip(row, is_json, strict=True)
            ]
            for row in source.execute(f"SELECT {columns} FROM {table}")
        ]
        rows = [list(map(comparable, row)) for row in found]
        assert len(rows) == len(expected), table
        # Each copy has applied the newer migrations at its own time, and begun a feed of changes of its own.
        if table not in ("django_migrations", "control_change"):
            assert [row for row in expected if row not in rows] == [], table


def assert_serves_the_released_data(console):
    console.env |= {"RACKCONSOLE_KEEP_HISTORY_DAYS": "0", "RACKCONSOLE_LOG_LEVEL": "info"}
    console.start()
    client = Client(console.url, release.TOKEN)

    job = client.job(1)
    assert (job["name"], job["state"], job["env"]) == ("finished", "succeeded", {"ODD": release.ODD_TEXT})
    assert datetime.fromisoformat(job["submitted_at"]) == release.BEGAN
    assert [rack["name"] for rack in client.racks()] == ["A", "B"]
    assert client.plan(1)["state"] == "done"
    assert client.request("GET", "policy/")["moves_per_job"] == 7
    for route in ["audit", "holds", "incidents", "health/signals", "profiles", "teams", "tokens", "webhooks"]:
        assert list(client.pages(f"{route}/")), route
    (downtime,) = client.request("GET", "incidents/1/")["downtime"]
    assert (downtime["job"], downtime["outcome"]) == (2, "resumed")
    assert client.submit(nodes=1)["id"] == 5
    visitor = Visitor(console.url)
    visitor.log_in("admin", release.PASSWORD)
    assert "pretraining" in visitor.get("/jobs/1/")
    assert console.stop() == 0
    assert " INFO celery.beat: " in console.output  # As text, though it is no terminal.
    assert "Traceback" not in console.output
