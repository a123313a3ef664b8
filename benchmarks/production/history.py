"""A pass and the fleet page with a million finished jobs, each with an attempt, a launch and an event."""

from statistics import median

from django.db import connection
from django.db.models import Model

from apps.audit.models import Event
from apps.control.decider import changes
from apps.jobs.models import Attempt, Job, Launch
from benchmarks import workload
from benchmarks.console import answers_ms
from benchmarks.stack import PASSWORD, web
from tests.harness import Visitor

FINISHED = 1_000_000
TRIALS = 15


def measure() -> None:
    workload.full_fleet()
    workload.token("admin")
    with web() as url:
        visitor = Visitor(url)
        visitor.log_in("admin", PASSWORD)
        without = _costs_s(visitor)
        _store_finished_jobs()
        for name, taken_s in _costs_s(visitor).items():
            print(
                f"{name}: {without[name]:.3f} s, then {taken_s:.3f} s; ratio: {taken_s / without[name]:.2f}"
            )


def _costs_s(visitor: Visitor) -> dict[str, float]:
    return {
        "A pass with a full load": median(workload.pass_with_a_full_load_s() for _ in range(TRIALS)),
        "A pass after one change": median(workload.pass_after_a_change_s() for _ in range(TRIALS)),
        "The fleet page": median(answers_ms(visitor, "/", TRIALS)) / 1000,
    }


def _store_finished_jobs() -> None:
    _clone(Job, state="'succeeded'", finished_at="now()")
    _clone(Attempt, job_id="n", ended_at="now()")
    _clone(Launch, attempt_id="n", state="'gone'", released="true", gone_at="now()")
    _clone(Event, kind="'job'", subject="n::text", action="'succeeded'")
    changes.prune()
    workload.analyze()


def _clone(model: type[Model], **changes: str) -> None:
    """Copy one of the model's rows a million times, with unused ids."""
    table, columns = model._meta.db_table, [field.column for field in model._meta.concrete_fields]
    values = ({column: f'"{column}"' for column in columns} | {"id": "n"} | changes).values()
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO {table} ("{'", "'.join(columns)}") SELECT {", ".join(values)}
            FROM (SELECT * FROM {table} LIMIT 1) AS one, generate_series({-FINISHED}, -1) AS n"""
        )
