import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rackconsole.client import Client
from tests.deployment import release
from tests.harness import assert_one_line_error, job_when
from tests.servers import eventually, private_postgres

pytestmark = pytest.mark.slow

RANK = 'echo "$$ $RACKCONSOLE_JOB_TOKEN"; exec sleep 600'


def test_a_running_job_outlives_a_backup_a_restore_and_the_move_to_postgres(console, tmp_path):
    console.start()
    client, backup = console.client(), tmp_path / "backup"
    client.import_fleet(b"BlockName=A Nodes=a[1-2]")
    job = job_when(client, client.submit(nodes=2, run=RANK), "running")
    said = eventually(lambda: client.logs(job["id"])["text"])

    with ThreadPoolExecutor() as pool:
        backing_up = pool.submit(console.run, "backup", backup)
        while not backing_up.done():
            # The backup may catch one uncancelled, which must then be in nobody's way.
            client.cancel(client.submit(nodes=2, preemptible=True)["id"])
    assert backing_up.result().returncode == 0, backing_up.result().stderr
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in backup.iterdir()} == {
        "rackconsole.sqlite3": 0o600,
        "secret-key": 0o600,
    }
    with closing(sqlite3.connect(backup / "rackconsole.sqlite3")) as copy:
        [(jobs,)] = copy.execute("SELECT count(*) FROM jobs_job")
        [(events,)] = copy.execute("SELECT count(*) FROM audit_event WHERE action = 'submitted'")
    assert jobs == events > 1
    assert_one_line_error(console.run("backup", backup), "not empty")
    assert_one_line_error(console.run("restore", backup), "not empty")

    with private_postgres() as postgres:
        for url in ["", postgres]:
            console.stop()
            for lost in [*console.data_dir.glob("rackconsole.sqlite3*"), console.data_dir / "secret-key"]:
                lost.unlink()
            console.env["DATABASE_URL"] = url
            assert console.run("restore", backup).returncode == 0
            console.start()

            # By the time that another job has been launched and ended, the loops have looked at this one.
            client.import_fleet(b"BlockName=A Nodes=a[1-3]")
            job_when(client, client.submit(nodes=1, run="true"), "succeeded")
            Client(console.url, said.split()[1]).request("POST", f"jobs/{job['id']}/checkpoint/", {})
            job_when(client, job, "running", attempt=1)
            assert int(said.split()[0]) in {process.pid for process in console.processes()}
        console.stop()


def test_what_is_no_backup_is_refused(console, tmp_path):
    newer = release.as_backup(tmp_path / "newer")
    cut = shutil.copytree(newer, tmp_path / "cut")
    with (cut / "rackconsole.sqlite3").open("r+b") as file:
        file.truncate(100_000)
    with closing(sqlite3.connect(newer / "rackconsole.sqlite3")) as database, database:
        database.execute("UPDATE django_migrations SET name = '9999_later' WHERE app = 'loops'")

    assert_one_line_error(console.run("restore", tmp_path), "not a backup")
    assert_one_line_error(console.run("restore", cut), "Nothing was restored")
    assert_one_line_error(console.run("restore", newer), "newer version")
    assert_one_line_error(console.run("backup", tmp_path / "backup"), "there is no database")
