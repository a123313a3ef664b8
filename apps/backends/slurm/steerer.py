"""Steers the jobs that people send to the intake partition."""

import logging
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from apps.backends.base import Fence, LaunchStatus, Phase
from apps.backends.slurm import commands, moving
from apps.backends.slurm.intake import Chore, chores
from apps.backends.slurm.steps import Attempt, key_of
from apps.backends.steering import SteeredJob
from apps.batches import batched
from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.marks import mark_of
from apps.clusters.slurm.records import Record
from apps.clusters.slurm.steered import Intake, Steered, is_in, is_pending, read_steered, was_requeued
from apps.engine.sizing import Hardware

logger = logging.getLogger(__name__)

AT_ONCE = 4
BETWEEN_FENCES = 32
CHORES_IN_ONE_PASS = 200
SETTINGS_LAST_S = 30
RETRY_S = 30
SET_ASIDE = "not steered: the console set it aside"


class SlurmSteerer:
    has_news = False

    def __init__(self, intake: str, pool: str) -> None:
        self._partition, self._pool = intake, pool
        self._settings: tuple[float, str] = (0, "")
        self._survey: tuple[Sequence[Record], Steered] | None = None
        self._surveyed_s = 0.0
        self._refusals: dict[str, tuple[float, str]] = {}

    def intake(self) -> Intake:
        kill_wait = re.search(r"^KillWait\s*= ([0-9]+)", self._shown_settings(), re.MULTILINE)
        return Intake(self._partition, self._pool, int(kill_wait[1]) if kill_wait else 30, time.time())

    def read(
        self, jobs: Sequence[Record], pool_nodes: Sequence[Record], hardware: Hardware, began_s: float
    ) -> Steered:
        """Return the steered ones of a survey's jobs. They are kept for `steer`, as listing all is slow."""
        steered = read_steered(jobs, pool_nodes, hardware, self.intake())
        for uid, (_, refusal) in self._refusals.items():
            if uid in steered.steering and is_in(steered.records[uid], self._partition):
                why = f"Slurm will not let the console change it: {refusal}"
                steered.steering[uid] = replace(steered.steering[uid], waits_on=why)
        self._survey, self._surveyed_s = (jobs, steered), began_s
        return steered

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

    def recall(self, launches: Mapping[str, Collection[int]]) -> None:
        """A job's own record says whether it is steered."""

    def steer(self, jobs: Sequence[SteeredJob], fence: Fence) -> Mapping[int, LaunchStatus]:
        """Act on the jobs that need it. A survey only says which those are: each is read again first."""
        survey, self._survey = self._survey, None
        statuses: dict[int, LaunchStatus] = {}
        intake, every_node = self.intake(), cache(moving.every_node)

        def advance(job: SteeredJob, record: Record | None) -> None:
            latest = max(job.launches, key=lambda launch: launch.ref.attempt)
            current = [launch for launch in job.launches if key_of(launch) == key_of(latest)]
            status: LaunchStatus | None = LaunchStatus(Phase.GONE, signalled=bool(latest.stop_cause))
            try:
                if record:
                    attempt = Attempt(record, current, intake, every_node, job.slice_nodes, self._surveyed_s)
                    status = attempt.step()
            except commands.CommandFailed:
                if record and is_pending(record) and is_in(record, intake.partition) and status:
                    statuses.update({launch.ref.id: status for launch in job.launches})  # It cannot start.
                raise
            if status:  # By now it has left the nodes of any earlier attempt that we gave up waiting for.
                statuses.update({it.ref.id: LaunchStatus(Phase.GONE, signalled=True) for it in job.launches})
                statuses.update({launch.ref.id: status for launch in current})

        with commands.reading_output():
            surveyed = {squeue.uid(record): record for record in survey[0]} if survey else {}
            busy = [job for job in jobs if _needs_a_step(job, surveyed if survey else None)]
            due = chores(*survey, {job.uid for job in jobs}, intake) if survey else ()
            allowed = list(islice((it for it in due if it[0] not in self._refusals), CHORES_IN_ONE_PASS))
            records = _read_again([*(job.uid for job in busy), *(uid for uid, _ in allowed)])
            work: list[tuple[str, Chore]] = [
                (it.uid, partial(advance, it, records.get(it.uid))) for it in busy
            ]
            work += [
                (uid, act)
                for uid, act in allowed
                if _standing(records.get(uid, {})) == _standing(surveyed[uid])
            ]
            self._do(work, fence)
        return statuses

    def let_go(self, uids: Sequence[str], fence: Fence) -> None:
        send_on = partial(moving.send_on, intake=self._partition, pool=self._pool, note=SET_ASIDE)
        with commands.reading_output():
            work = [
                (uid, partial(send_on, job))
                for job in commands.list_jobs_numbered([squeue.job_id_in(uid) for uid in uids])
                if (uid := squeue.uid(job)) in uids and uid not in self._refusals
                if moving.waits_for_us(job, self._partition) and not moving.is_leaving_its_nodes(job)
            ]
            self._do(work, fence)

    def explain(self, reasons: Mapping[str, str]) -> None:
        work = []
        with commands.reading_output():
            # A job that no longer waits has the words that were written when it was placed.
            for uid, job in _read_again([uid for uid in reasons if reasons[uid]]).items():
                mark = mark_of(job)
                if reasons.get(uid) and is_pending(job) and is_in(job, self._partition):
                    work.append((uid, partial(moving.write_mark, job, replace(mark, words=reasons[uid]))))
            self._do(work, lambda: None)

    def _do(self, work: Sequence[tuple[str, Chore]], fence: Fence) -> None:
        """Do each job's work, a few at a time. A job for which Slurm says no holds up no other."""

        def attempt(uid: str, act: Chore) -> None:
            try:
                act()
            except commands.CommandFailed as refusal:
                if uid not in self._refusals:
                    logger.warning("Slurm refused a change to job %s: %s", squeue.job_id_in(uid), refusal)
                self._refusals[uid] = (time.monotonic(), str(refusal))

        self._refusals = {uid: it for uid, it in self._refusals.items() if time.monotonic() - it[0] < RETRY_S}
        with ThreadPoolExecutor(AT_ONCE) as threads:
            for batch in batched(work, BETWEEN_FENCES):
                fence()
                list(threads.map(lambda each: attempt(*each), batch))

    def _shown_settings(self) -> str:
        if not self._settings[1] or time.monotonic() - self._settings[0] > SETTINGS_LAST_S:
            partitions = commands.run("scontrol", "--all", "--oneliner", "show", "partitions")
            self._settings = (time.monotonic(), f"{partitions}\n{commands.run('scontrol', 'show', 'config')}")
        return self._settings[1]


def _needs_a_step(job: SteeredJob, surveyed: Mapping[str, Record] | None) -> bool:
    if any(launch.stop_cause or not launch.has_run for launch in job.launches):
        return True
    if surveyed is None:
        return False
    mark = mark_of(record := surveyed.get(job.uid, {}))
    is_as_marked = mark.pin == key_of(job.launches[0]) and not (mark.stopping or was_requeued(record, mark))
    return not (squeue.is_running(record) and is_as_marked)


def _read_again(uids: Sequence[str]) -> dict[str, Record]:
    return {
        squeue.uid(job): job for job in commands.list_jobs_numbered([squeue.job_id_in(uid) for uid in uids])
    }


def _standing(job: Record) -> list[object]:
    return [job.get(key) for key in ("job_state", "partition", "admin_comment", "hold", "array_task_string")]
