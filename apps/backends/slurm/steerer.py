"""Steers the jobs that people send to the intake partition."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from apps.backends.base import Fence, LaunchStatus, Phase
from apps.backends.slurm import commands, moving
from apps.backends.slurm.intake import chores
from apps.backends.slurm.steps import Attempt, key_of
from apps.backends.steering import SteeredJob
from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.marks import mark_of
from apps.clusters.slurm.records import Record
from apps.clusters.slurm.steered import Intake, Steered, is_in, is_pending

logger = logging.getLogger(__name__)

AT_ONCE = 4
BETWEEN_FENCES = 32
CHORES_IN_ONE_PASS = 200
SETTINGS_LAST_S = 30
RETRY_S = 10
SURVEY_LASTS_S = 3


class SlurmSteerer:
    has_news = False

    def __init__(self, intake: str, pool: str) -> None:
        self._partition, self._pool = intake, pool
        self._settings: tuple[float, str] = (0, "")
        self._survey: tuple[float, Sequence[Record], Steered] | None = None
        self._refusals: dict[str, tuple[float, str]] = {}

    def intake(self) -> Intake:
        kill_wait = re.search(r"^KillWait\s*= ([0-9]+)", self._shown_settings(), re.MULTILINE)
        return Intake(self._partition, self._pool, int(kill_wait[1]) if kill_wait else 30, time.time())

    def note_survey(self, jobs: Sequence[Record], steered: Steered) -> None:
        """Keep a survey's jobs for the `steer` that follows it, as listing them all is slow."""
        self._survey = (time.monotonic(), jobs, steered)

    def warnings(self) -> Iterator[str]:
        shown = self._shown_settings()
        state = re.search(
            rf"^PartitionName={re.escape(self._partition)} .*\bState=(\w+)", shown, re.MULTILINE
        )
        if not state:
            yield f"Nothing is steered: Slurm has no partition {self._partition} (RACKCONSOLE_SLURM_INTAKE)."
        elif state[1] != "DOWN":
            yield f"Partition {self._partition} is {state[1]}. For its jobs to be steered, it must be DOWN."
        if not re.search(r"^JobFileAppend\s*= (1|yes)", shown, re.MULTILINE | re.IGNORECASE):
            yield (
                "A steered job that is moved or recovered loses its log so far, unless it has "
                "--open-mode=append. Set JobFileAppend=1 in slurm.conf."
            )
        if self._refusals:
            yield f"Slurm refused a change to a steered job: {max(self._refusals.values())[1]}"

    def steer(self, jobs: Sequence[SteeredJob], fence: Fence) -> Mapping[int, LaunchStatus]:
        survey, self._survey = self._survey, None
        if survey and time.monotonic() - survey[0] > SURVEY_LASTS_S:
            survey = None
        if not survey:  # Those that only run can wait for the next.
            jobs = [job for job in jobs if any(it.stop_cause or not it.has_run for it in job.launches)]
        statuses: dict[int, LaunchStatus] = {}
        intake, every_node = self.intake(), cache(moving.every_node)

        def advance(job: SteeredJob, record: Record | None) -> None:
            # An earlier attempt's launches, which we gave up waiting for, go once the job has left them.
            latest = max(job.launches, key=lambda launch: launch.ref.attempt)
            current = [launch for launch in job.launches if key_of(launch) == key_of(latest)]
            status: LaunchStatus | None = LaunchStatus(Phase.GONE, signalled=bool(latest.stop_cause))
            if record:
                status = Attempt(record, current, intake, every_node, job.slice_nodes).step()
            if status:
                statuses.update(
                    {launch.ref.id: LaunchStatus(Phase.GONE, signalled=True) for launch in job.launches}
                )
                statuses.update({launch.ref.id: status for launch in current})

        with commands.reading_output():
            listed = survey[1] if survey else commands.list_jobs_numbered([_job_id(job.uid) for job in jobs])
            records = {squeue.uid(record): record for record in listed} if jobs else {}
            self._do([(job.uid, partial(advance, job, records.get(job.uid))) for job in jobs], fence)
            if survey:
                due = chores(survey[1], survey[2], {job.uid for job in jobs}, intake)
                self._do(
                    list(islice((it for it in due if it[0] not in self._refusals), CHORES_IN_ONE_PASS)), fence
                )
        return statuses

    def explain(self, reasons: Mapping[str, str]) -> None:
        work = []
        with commands.reading_output():
            # A job that no longer waits has the words that were written when it was placed.
            for job in commands.list_jobs_numbered([_job_id(uid) for uid in reasons if reasons[uid]]):
                uid, mark = squeue.uid(job), mark_of(job)
                if reasons.get(uid) and is_pending(job) and is_in(job, self._partition):
                    work.append((uid, partial(moving.write_mark, job, replace(mark, words=reasons[uid]))))
            self._do(work, lambda: None)

    def _do(self, work: Sequence[tuple[str, Callable[[], object]]], fence: Fence) -> None:
        """Do each job's work, a few at a time. A job for which Slurm says no holds up no other."""

        def attempt(uid: str, act: Callable[[], object]) -> None:
            try:
                act()
            except commands.CommandFailed as refusal:
                if uid not in self._refusals:
                    logger.warning("Slurm refused a change to job %s: %s", _job_id(uid), refusal)
                self._refusals[uid] = (time.monotonic(), str(refusal))

        self._refusals = {uid: it for uid, it in self._refusals.items() if time.monotonic() - it[0] < RETRY_S}
        with ThreadPoolExecutor(AT_ONCE) as threads:
            for start in range(0, len(work), BETWEEN_FENCES):
                fence()
                list(threads.map(lambda each: attempt(*each), work[start : start + BETWEEN_FENCES]))

    def _shown_settings(self) -> str:
        if not self._settings[1] or time.monotonic() - self._settings[0] > SETTINGS_LAST_S:
            partitions = commands.run("scontrol", "--all", "--oneliner", "show", "partitions")
            self._settings = (time.monotonic(), f"{partitions}\n{commands.run('scontrol', 'show', 'config')}")
        return self._settings[1]


def _job_id(uid: str) -> str:
    return uid.split("/")[-2]
