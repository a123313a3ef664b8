"""The database triggers that record which jobs and nodes change, so that no writer can forget to.

They are taken out before migrations and put back after, as SQLite loses a table's triggers when it alters it.
Claims need none: they change only along with their job's row.
"""

from hashlib import sha256
from typing import Any, NamedTuple

from django.db import connection, transaction

from apps.control.decider import changes
from apps.control.models import Change

PREFIX = "record_change_"
ATTEMPT_COLUMNS = "started_at, ended_at, let_in, cause, checkpoint_at, heartbeat_at"
LAUNCH_COLUMNS = (
    "released, cause, grace_s, stop_sent_at, gone_at, exit_code, signalled, misplaced, stop_refusal"
)


class Watch(NamedTuple):
    table: str
    event: str
    column: str
    """Of `Change`."""
    value: str

    @property
    def name(self) -> str:
        """A name that changes with the definition, so that an outdated trigger is replaced."""
        return PREFIX + sha256(repr(self).encode()).hexdigest()[:12]


WATCHES = [
    *(
        Watch(table, event, column, f"{row}.id")
        for table, column in [("jobs_job", "job_id"), ("fleet_node", "node_id")]
        for event, row in [("INSERT", "NEW"), ("UPDATE", "NEW"), ("DELETE", "OLD")]
    ),
    Watch("jobs_attempt", f"UPDATE OF {ATTEMPT_COLUMNS}", "job_id", "NEW.job_id"),
    Watch(
        "jobs_launch",
        f"UPDATE OF {LAUNCH_COLUMNS}",
        "job_id",
        "(SELECT job_id FROM jobs_attempt WHERE id = NEW.attempt_id)",
    ),
]


def before_migrating(plan: list[Any], **_: object) -> None:
    if plan:
        _keep_only([])


def after_migrating(**_: object) -> None:
    _keep_only(WATCHES)


def are_in_place() -> bool:
    return _present() == {watch.name for watch in WATCHES}


def _present() -> set[str]:
    is_postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT tgname FROM pg_trigger WHERE tgname LIKE '{PREFIX}%'"
            if is_postgres
            else f"SELECT name FROM sqlite_master WHERE type = 'trigger' AND name LIKE '{PREFIX}%'"
        )
        return {name for (name,) in cursor.fetchall()}


def _keep_only(watches: list[Watch]) -> None:
    """Have exactly these triggers. The feed is left empty unless they are all there."""
    if Change._meta.db_table not in connection.introspection.table_names():
        return
    is_postgres, wanted = connection.vendor == "postgresql", {watch.name: watch for watch in watches}
    if (present := _present()) == wanted.keys() and Change.objects.exists() == bool(wanted):
        return
    drop = "DROP FUNCTION {} CASCADE" if is_postgres else "DROP TRIGGER {}"
    statements = [drop.format(name) for name in present - wanted.keys()]
    statements += [_definition(wanted[name]) for name in wanted.keys() - present]
    # Each locks its table. To hold one lock while waiting for the next would deadlock with the loops.
    for statement in statements:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)
            changes.begin()
    with transaction.atomic():
        Change.objects.all().delete()
        if wanted:
            changes.begin()


def _definition(watch: Watch) -> str:
    name, columns = watch.name, f"{Change._meta.db_table} ({watch.column}, writer)"
    insert = f"INSERT INTO {columns} VALUES ({watch.value}, {changes.writer_sql()});"
    trigger = f"CREATE TRIGGER {name} AFTER {watch.event} ON {watch.table} FOR EACH ROW"
    if connection.vendor != "postgresql":
        return f"{trigger} BEGIN {insert} END"
    return (
        f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN {insert} RETURN NULL; END $$; {trigger} EXECUTE FUNCTION {name}()"
    )
