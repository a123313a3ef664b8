"""Looks after the jobs that have no launches: arrays, those that we cannot steer, and those left pinned."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from apps.backends.slurm import moving
from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.marks import mark_of
from apps.clusters.slurm.records import Record, number, text
from apps.clusters.slurm.steered import TASKS_WAIT, Intake, Steered, is_held, is_in, is_pending

FEWEST_TASKS_AHEAD, MOST_TASKS_AHEAD = 2, 64
LATELY_S = 10
ON_ITS_OWN = "not steered: it runs on nodes that rackconsole did not give it"

Chore = Callable[[], object]


def chores(
    jobs: Sequence[Record], steered: Steered, launched: Collection[str], intake: Intake
) -> Iterator[tuple[str, Chore]]:
    """Yield what is to be done, by uid. Those that could start on another's nodes come first."""
    by_uid = {uid: job for job in jobs if (uid := squeue.uid(job)) not in launched}
    for uid, job in by_uid.items():
        if (mark := mark_of(job)).is_pinned and is_pending(job) and not squeue.is_completing(job):
            home = intake.partition if is_in(job, intake.pool) else text(job, "partition")
            yield uid, partial(moving.take_back, job, home, mark.cleared())
        elif mark.pin and squeue.is_running(job):
            yield uid, partial(let_run, job)
    for uid, why in steered.unsteerable.items():
        if uid in by_uid and not mark_of(by_uid[uid]).is_pinned:
            note = f"not steered: {why}"
            yield (
                uid,
                partial(moving.send_on, by_uid[uid], intake=intake.partition, pool=intake.pool, note=note),
            )
    tasks: defaultdict[int, list[Record]] = defaultdict(list)
    for job in jobs:
        if (array := number(job, "array_job_id")) and not text(job, "array_task_string"):
            tasks[array].append(job)
    for uid, steering in steered.steering.items():
        if steering.waits_on == TASKS_WAIT:
            job = steered.records[uid]
            if wanted := _tasks_wanted(job, tasks[number(job, "array_job_id")], intake):
                yield uid, partial(_split, job, wanted)


def let_run(job: Record) -> None:
    """Only observe a job that runs where we did not put it. Its mark still has its user's exclusions."""
    moving.write_mark(job, replace(mark_of(job), pin="", stopping=0, words=ON_ITS_OWN))


def _tasks_wanted(array: Record, tasks: Sequence[Record], intake: Intake) -> int:
    """Return how many more tasks need records of their own: about as many wait as have started lately."""
    pending = [task for task in tasks if is_pending(task) and not is_held(task)]
    started = sum(not is_pending(it) and number(it, "start_time") > intake.now_s - LATELY_S for it in tasks)
    wanted = min(max(2 * started, FEWEST_TASKS_AHEAD), MOST_TASKS_AHEAD) - len(pending)
    if most := number(array, "array_max_tasks"):
        wanted = min(wanted, most - len(pending) - sum(map(squeue.is_running, tasks)))
    return max(wanted, 0)


def _split(array: Record, wanted: int) -> None:
    """Give the next tasks their own records, as any change to only some of an array does."""
    for task in islice(chain.from_iterable(moving.pending_tasks(array)), wanted):
        moving.update(f"{number(array, 'array_job_id')}_{task}", f"AdminComment={mark_of(array).cleared()}")
