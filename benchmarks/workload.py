"""Fleets and jobs for the benchmarks. Import it once Django is set up."""

import gc
import time
from random import Random

from django.core.management import call_command
from django.db import connection
from django.db.models import F

from apps.accounts.models import Team, User
from apps.accounts.services import issue_token
from apps.control.decider import changes, deciding
from apps.control.services.importing import import_fleet
from apps.insight.overview import overview
from apps.jobs.models import Job, JobState, Launch, LaunchState
from apps.loops import wakeups
from apps.loops.lease import holding
from apps.loops.wakeups import LoopName
from benchmarks.engine import WEIGHT_BY_NODES
from benchmarks.stack import PASSWORD

ACTOR = "benchmark"
RACKS = 278
RACK_NODES = 18
WAITING = 10_000


def empty_fleet(racks: int = RACKS) -> None:
    """Wipe the database and import an idle fleet."""
    call_command("flush", interactive=False, verbosity=0)
    lines = (f"BlockName=r{n:03} Nodes=r{n:03}-n[01-{RACK_NODES}]\n" for n in range(1, racks + 1))
    import_fleet("".join(lines).encode(), ACTOR)
    analyze()


def queue_mixed_jobs(jobs: int, random: Random, movable_share: float = 0.8, shortest_s: int = 3600) -> None:
    """Queue jobs of 1 to 64 nodes from 8 teams, with time limits of up to 48 hours."""
    teams = [Team.objects.get_or_create(name=f"team-{n}")[0] for n in range(8)]
    Job.objects.bulk_create(
        (
            Job(
                name=f"train-{number}",
                team=random.choice(teams),
                nodes=nodes,
                slice_nodes=min(nodes, 16),
                gpus=4 * nodes,
                movable=random.random() < movable_share,
                time_limit_s=random.randint(shortest_s, 48 * 3600),
            )
            for number, nodes in enumerate(
                random.choices(list(WEIGHT_BY_NODES), list(WEIGHT_BY_NODES.values()), k=jobs)
            )
        ),
        batch_size=1000,
    )


def full_fleet(times: int = 1) -> None:
    """Fill a fleet through the real scheduler, with 10,000 jobs waiting and launches marked as running."""
    random = Random(1)
    empty_fleet(times * RACKS)
    queue_mixed_jobs(times * WAITING, random)
    decide_until_at_rest()
    queue_mixed_jobs(Job.objects.exclude(state=JobState.QUEUED).count(), random)
    Launch.objects.filter(state=LaunchState.PENDING).update(state=LaunchState.RUNNING)
    Job.objects.filter(state=JobState.STARTING, attempt__gt=0).update(state=JobState.RUNNING)
    analyze()


def describe() -> str:
    view, waiting = overview(), Job.objects.filter(state=JobState.QUEUED).count()
    return f"{len(view.racks):,} racks, {view.figures.idle_nodes} idle nodes and {waiting:,} jobs waiting"


def decide_until_at_rest() -> None:
    deciding.run(LoopName.SCHEDULE)
    while wakeups.due(deciding.STEPS):
        deciding.run(LoopName.SCHEDULE)


def change_one_job() -> None:
    newest = Job.objects.unfinished().values("id")[:1]
    Job.objects.filter(id__in=newest).update(time_limit_s=F("time_limit_s") + 1, version=F("version") + 1)


def pass_after_a_change_s() -> float:
    change_one_job()
    return pass_s()


def pass_with_a_full_load_s() -> float:
    changes.prune()
    return pass_s()


def pass_s() -> float:
    """Time one pass of all three loops. Garbage is collected first, as a worker does between passes."""
    gc.collect()
    began = time.perf_counter()
    with holding(deciding.LEASE, wait_s=60) as holder:
        deciding.decide_once(holder, set(deciding.STEPS))
    return time.perf_counter() - began


def token(role: str) -> str:
    """Make a user and a team, both named after the role, and return the user's token."""
    user = User.objects.create_user(role, password=PASSWORD, role=role)
    user.teams.add(Team.objects.get_or_create(name=role)[0])
    return issue_token(role)


def analyze() -> None:
    """Refresh PostgreSQL's statistics, as it would by itself within a minute."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
