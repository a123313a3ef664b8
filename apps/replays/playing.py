"""Plays a period's record under two schedulers, and scores both and the record by one measure."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from apps.formats.fleet.inventory import Inventory, NodeEntry, RackEntry
from apps.replays import verdict
from apps.replays.findings import Column, Findings, Waits
from apps.replays.models import Replay
from apps.replays.recorded import Part, Record, RecordedJob
from apps.reports.waits import SIZES, size_of
from apps.simulator import comparison, scoring
from apps.simulator.history import SAVE_S, STARTUP_S, scenario_from_record
from apps.simulator.scenario import HOUR_S, Run, Scenario

POLICIES = ("block", "rackconsole")
ALWAYS = (
    "A wait is all the time between a job's submission and its end in which it did not run, "
    f"plus {SAVE_S + STARTUP_S} s for each move. Preemptible jobs' waits are not counted.",
    "Jobs that were there when the period began arrive at its start, and are placed afresh. "
    "Those that had not ended when it ended run to its end, or to their time limit.",
    "All jobs share one queue and one priority, under the default policy. Quotas, dependencies, "
    "reservations, holds and spines are not replayed, though the real waits include them.",
    "Each job needs as long as it really ran, even if it ran split or repeated work after a fault.",
    "Nodes fail when they really did, and so hit whichever job the replay has put there. "
    "The replay learns of a fault at once, and always restarts the job. "
    "A job that a fault really ended for good has no time from fault to running, and is not counted there.",
)


@dataclass(slots=True)
class _Tally:
    """Adds up one column over the GPU types."""

    waits_s: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    recoveries_s: list[int] = field(default_factory=list)
    waited_gpu_s: int = 0
    split_gpu_s: int = 0
    moves: int = 0

    def add(self, scenario: Scenario, runs: Sequence[Run], jobs: Mapping[str, RecordedJob]) -> None:
        for job, wait_s in scoring.waits_of(scenario, runs):
            self.waits_s[size_of(job.nodes)].append(wait_s)
            self.waited_gpu_s += wait_s * jobs[job.id].gpus
        self.split_gpu_s += sum((it.end_s - it.start_s) * jobs[it.job.id].gpus for it in runs if it.speed < 1)
        self.moves += scoring.score(scenario, runs).moves

    def column(self) -> Column:
        return Column(
            waited_gpu_hours=round(self.waited_gpu_s / HOUR_S, 1),
            split_gpu_hours=round(self.split_gpu_s / HOUR_S, 1),
            recoveries=len(self.recoveries_s),
            recovery_s=round(fmean(self.recoveries_s)) if self.recoveries_s else None,
            moves=self.moves,
            waits=[
                Waits(size=SIZES[size], jobs=len(each), mean_s=round(fmean(each)), p95_s=scoring.p95(each))
                for size, each in sorted(self.waits_s.items())
            ],
        )


def play(replay: Replay, on_progress: Callable[[float], object] = lambda share: None) -> Findings:
    """Work out a replay's findings. It only reads the database."""
    record = Record(replay.since, replay.until)
    parts = {name: part for name, part in record.parts.items() if part.jobs}
    tallies = {name: _Tally() for name in ("real", *POLICIES)}
    notes, replayed = record.notes(), list[RecordedJob]()
    all_jobs, done = len(POLICIES) * sum(len(part.jobs) for part in parts.values()), 0

    def report(now_s: int) -> None:
        on_progress((done + len(jobs) * now_s / record.horizon_s) / all_jobs)

    for gpu_type, part in parts.items():
        scenario, its_notes = _scenario(part, record.horizon_s, replay.movable_share)
        notes += [f"{gpu_type or 'No type'}: {note}" if len(parts) > 1 else note for note in its_notes]
        jobs = {job.past.id: job for job in part.jobs}
        replayed += [jobs[job.id] for job in scenario.jobs]
        tallies["real"].add(scenario, list(_real_runs(scenario, jobs)), jobs)
        for policy in POLICIES:
            runs = comparison.play(scenario, policy, report).runs
            tallies[policy].add(scenario, runs, jobs)
            tallies[policy].recoveries_s += scoring.recoveries_s(scenario, runs)
            done += len(jobs)
    if len(parts) > 1:
        notes.append("Each GPU type is replayed by itself, and a job keeps the type that it really ran on.")
    tallies["real"].recoveries_s = [
        s for job in replayed if not job.past.preemptible for s in job.recoveries_s
    ]

    real, block, ours = (tally.column() for tally in tallies.values())
    ran_h, steered_h = _gpu_hours(replayed), _gpu_hours([job for job in replayed if job.is_placed_by_us])
    # A fleet may have been installed long before its first job was recorded.
    length_s = record.horizon_s - min((job.past.submit_s for job in replayed), default=0)
    period = verdict.Period(length_s, len(replayed), ran_h, was_steered=steered_h > ran_h / 2)
    judged = verdict.judge(period, real, block, ours)
    return Findings(
        verdict=judged.verdict.value,
        sentence=judged.sentence,
        gained_gpu_hours=judged.gained_gpu_hours,
        is_rough=judged.is_rough,
        control=judged.control,
        jobs=len(replayed),
        faults=sum(len(part.faults) for part in parts.values()),
        real=real,
        block=block,
        rackconsole=ours,
        notes=[*notes, *ALWAYS],
    )


def _scenario(part: Part, horizon_s: int, movable_share: float) -> tuple[Scenario, list[str]]:
    racks = (RackEntry(it.name, tuple(NodeEntry(n.name, n.gpus) for n in it.nodes)) for it in part.racks)
    made = scenario_from_record(
        [job.past for job in part.jobs],
        Inventory(tuple(racks)),
        faults=(*part.faults, *part.absences),
        horizon_s=horizon_s,
        movable_share=movable_share,
    )
    return made.scenario, made.notes


def _real_runs(scenario: Scenario, jobs: Mapping[str, RecordedJob]) -> Iterator[Run]:
    """Yield what happened in the simulator's terms. As there, a split run is one below full speed."""
    for job in scenario.jobs:
        for stint in jobs[job.id].stints:
            speed = scenario.spill_speed if stint.is_split else 1
            yield Run(job, stint.start_s, stint.end_s, (), stint.ending, 0, speed)


def _gpu_hours(jobs: Sequence[RecordedJob]) -> float:
    return sum(job.gpus * (stint.end_s - stint.start_s) for job in jobs for stint in job.stints) / HOUR_S
