"""The frozen releases that upgrades start from. `python -m tests.deployment.release NAME` adds one."""

import hashlib
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "tests/releases"
RELEASES = sorted(path.name for path in FOLDER.glob("format-*"))

TOKEN = "rc_only-for-the-released-database"
PASSWORD = "only for the released database"
BEGAN = datetime(2026, 1, 1, 9, 30, 0, 123456, tzinfo=UTC)
ODD_TEXT = "tab\t, line\n, \\N, 'quotes' and 机架"


def migration_digests():
    paths = sorted(ROOT.glob("apps/*/migrations/0*.py"))
    return {str(path.relative_to(ROOT)): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def released_digests(name):
    return json.loads((FOLDER / name / "migrations.json").read_text())


def as_backup(folder, name="format-1"):
    folder.mkdir()
    with closing(sqlite3.connect(folder / "rackconsole.sqlite3")) as database:
        database.executescript((FOLDER / name / "database.sql").read_text())
    return folder


def record(name):
    folder = FOLDER / name
    if folder.exists() or not folder.match("releases/format-*"):
        sys.exit(f"Name a new release, such as format-{len(RELEASES) + 1}. One that exists is frozen.")
    os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", RACKCONSOLE_TEST_POSTGRES="")
    import django
    import time_machine
    from django.core.management import call_command
    from django.db import connection

    django.setup()
    from tests.cluster import Cluster, ScriptedBackend

    backend = ScriptedBackend()
    with (
        time_machine.travel(BEGAN, tick=False) as clock,
        patch("apps.jobs.backend.get_backend", lambda: backend),
    ):
        call_command("migrate", verbosity=0)
        _add_people()
        _add_work(Cluster(backend, clock))
    tables, ask = connection.introspection.table_names(), connection.connection.execute
    empty = [table for table in tables if not ask(f"SELECT 1 FROM {table}").fetchone()]
    assert not empty, f"have this script add rows to {empty}"
    folder.mkdir()
    (folder / "database.sql").write_text("\n".join(connection.connection.iterdump()) + "\n")
    (folder / "migrations.json").write_text(json.dumps(migration_digests(), indent=2) + "\n")
    shutil.copy(ROOT / "docs/openapi.yaml", folder)


def _add_people():
    from django.contrib.admin.models import ADDITION, LogEntry
    from django.contrib.auth.hashers import PBKDF2PasswordHasher
    from django.contrib.auth.models import Group, Permission
    from django.contrib.sessions.backends.db import SessionStore

    from apps.accounts.models import FailedSignIn, Team, User
    from apps.accounts.services import issue_token
    from apps.jobs.models import Profile

    password = PBKDF2PasswordHasher().encode(PASSWORD, PBKDF2PasswordHasher().salt())
    admin = User.objects.create(username="admin", role="admin", password=password)
    with patch("secrets.token_urlsafe", lambda _: TOKEN.removeprefix("rc_")):
        issue_token("admin")
    team = admin.teams.create(name="pretraining", quota_gpus=400)
    Profile.objects.create(name="large").teams.add(team)
    permission = Permission.objects.first()
    admin.user_permissions.add(permission)
    admin.groups.add(Group.objects.create(name="staff"))
    admin.groups.get().permissions.add(permission)
    LogEntry.objects.log_actions(admin.id, Team.objects.all(), ADDITION)
    FailedSignIn.objects.create(username="nobody", tries=1, until=BEGAN)
    SessionStore().create()


def _add_work(cluster):
    from apps.accounts.models import User
    from apps.control.models import Survey
    from apps.control.services import plans
    from apps.formats.job.spec import JobSpec
    from apps.health.models import Brake
    from apps.jobs import services as jobs
    from apps.jobs.idempotency import submit_once
    from apps.reports.sampling import sample
    from apps.webhooks import outbox
    from apps.webhooks.models import Webhook

    admin = User.objects.get()
    webhook = Webhook.objects.create(name="chat", url="https://chat.example/hook", is_active=False)
    cluster.racks(4, 4)
    cluster.policy(moves_per_job=7)
    sample()
    spec = JobSpec(nodes=2, name="finished", env={"ODD": ODD_TEXT})
    submit_once(lambda: jobs.submit(spec, admin), admin, "first", {})
    cluster.wait(60.5)
    for launch_id in list(cluster.backend.statuses):
        cluster.backend.end(launch_id, 0)
    cluster.settle()
    moved, _ = (cluster.submit(1, on=rack, name=f"on-{rack}", movable=True) for rack in "AB")
    plans.apply(plans.propose(admin, slice_nodes=4), admin)
    cluster.wait(60)
    cluster.fail(moved.on[0])
    cluster.hold("a4", reason=ODD_TEXT, starts_at=BEGAN + timedelta(days=36500))
    sample()
    outbox.collect(webhook)
    Survey.objects.create()
    Brake.objects.get_or_create()
    jobs.submit(JobSpec(nodes=1), admin).delete()  # So that the next id is not the highest plus one.


if __name__ == "__main__":
    record("".join(sys.argv[1:]))
