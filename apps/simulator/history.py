"""A site's past jobs as a scenario on its fleet, with every assumption put into words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from math import ceil
from random import Random

from apps.engine.sizing import NVL72_GPUS_PER_NODE, Hardware, commonest, default_slice_nodes, shape_of
from apps.errors import Invalid
from apps.formats.errors import FormatError
from apps.formats.fleet.inventory import Inventory
from apps.formats.history.past_jobs import History, PastJob
from apps.formats.history.reading import read_history
from apps.simulator.scenario import DAY_S, HOUR_S, Fault, Scenario, Submission
from apps.words import count

STARTUP_S = 300
SAVE_S = 120
CHECKPOINT_S = HOUR_S


@dataclass(frozen=True, slots=True)
class Replay:
    scenario: Scenario
    notes: list[str]
    """What was left out and what was assumed, in sentences."""


class _Note(StrEnum):
    """Sentences for what was left out or assumed about jobs, in the order that they are shown."""

    NO_GPU = "Left out {jobs} that used no GPU."
    TOO_LARGE = "Left out {jobs} larger than the fleet's {fleet_nodes}."
    RERUN = "Replayed {jobs} with an id already seen, as after a requeue, each as a job of its own."
    UNFINISHED = "For {jobs} still running at the export, the run time so far stands for the whole."
    HELD = "For {jobs} held by a dependency or a start time, arrival is the moment of becoming eligible."
    SIZED_BY_GPUS = "Sized {jobs} from GPUs alone, at {gpus_per_node} to a node."
    ROUNDED_UP = "Rounded {jobs} that used part of a node up to whole nodes, which overstates the load."
    DENSER = "Kept the node count of {jobs} that had more than this fleet's {gpus_per_node} GPUs to a node."
    DEFAULT_SLICE = (
        "Gave {jobs} with no slice size the default: one slice up to {largest_rack} nodes, "
        "and slices of {slice_nodes} above."
    )
    OTHER_SLICE = (
        "Gave {jobs} whose size the default slice does not divide, or that the racks cannot hold in it, "
        "the largest slice that works."
    )
    CHANGED_SLICE = (
        "Gave {jobs} whose own slice does not divide the size or fit the racks the largest slice that works."
    )
    NO_LIMIT = (
        "Gave {jobs} with no time limit one of twice the run time, rounded up to an hour. "
        "Real estimates may be worse."
    )
    OVERRAN = "Raised the time limit of {jobs} that ran past it to the run time."
    SHORT = "Lengthened {jobs} to just over the time that a start takes."
    MAYBE_MOVABLE = (
        "The history does not say whether {jobs} can be moved: {share} are assumed movable, by seed {seed}."
    )
    NOT_PREEMPTIBLE = "The history does not say whether {jobs} can be preempted: none is assumed to be."


def scenario_from_history(
    history: bytes,
    fleet: Inventory,
    *,
    name: str,
    movable_share: float = 0.8,
    seed: int = 0,
    day_first: bool | None = None,
) -> Replay:
    """Build a scenario from past jobs. Raises `FormatError` if they are unreadable or none fits the fleet."""
    if not 0 <= movable_share <= 1:
        raise FormatError(f"the movable share must be from 0 to 1, not {movable_share}")
    if not fleet.racks:
        raise FormatError("the fleet has no racks")
    if len({node.gpus for rack in fleet.racks for node in rack.nodes if node.gpus}) > 1:
        raise FormatError(
            "a replay needs nodes that all have the same number of GPUs; give it one type's racks"
        )
    return _Replayer(read_history(history, day_first=day_first), fleet, movable_share, seed).replay(name)


def scenario_from_record(
    jobs: Sequence[PastJob],
    fleet: Inventory,
    *,
    faults: tuple[Fault, ...],
    horizon_s: int,
    movable_share: float,
) -> Replay:
    """Build a scenario from the console's own record: jobs in order of arrival, timed from its start."""
    replayer = _Replayer(History(list(jobs)), fleet, movable_share, seed=0)
    submissions = tuple(replayer.submission(job, 0) for job in filter(replayer.is_replayable, jobs))
    scenario = Scenario(
        "record", replayer.rack_sizes, submissions, faults, horizon_s, startup_s=STARTUP_S, save_s=SAVE_S
    )
    return Replay(scenario, list(replayer.job_notes()))


class _Replayer:
    def __init__(self, history: History, fleet: Inventory, movable_share: float, seed: int) -> None:
        self.history = history
        self.movable_share = movable_share
        self.seed = seed
        self.random = Random(seed)
        self.rack_sizes = tuple(len(rack.nodes) for rack in fleet.racks)
        self.fleet_nodes = fleet.node_count
        node_sizes = (node.gpus or 0 for rack in fleet.racks for node in rack.nodes)
        self.hardware = Hardware(
            max(self.rack_sizes),
            default_slice_nodes(self.rack_sizes),
            commonest(node_sizes, NVL72_GPUS_PER_NODE),
        )
        self.nodes_in_slices_of = {
            size: sum(rack - rack % size for rack in self.rack_sizes)
            for size in range(1, self.hardware.largest_rack + 1)
        }
        # A site that does not track GPUs shows none for any job.
        self.tracks_gpus = any(job.gpus for job in history.jobs)
        self.tally: Counter[_Note] = Counter()
        self.ids: Counter[str] = Counter()

    def replay(self, name: str) -> Replay:
        past = sorted(filter(self.is_replayable, self.history.jobs), key=_arrival_s)
        if not past:
            raise FormatError(" ".join(["the history has no job to replay.", *self.job_notes()]))
        first_s = _arrival_s(past[0])
        jobs = tuple(self.submission(job, first_s) for job in past)
        horizon_s = max(
            max(job.submit_s, (was.start_s or 0) - first_s) + STARTUP_S + job.work_s
            for job, was in zip(jobs, past, strict=True)
        )
        scenario = Scenario(name, self.rack_sizes, jobs, (), horizon_s, startup_s=STARTUP_S, save_s=SAVE_S)
        return Replay(
            scenario, [_summary(scenario), *self.job_notes(), *_fixed_notes(), *self.history.remarks]
        )

    def is_replayable(self, job: PastJob) -> bool:
        nodes = self._nodes(job)
        if not nodes or (self.tracks_gpus and job.gpus == 0):
            self.tally[_Note.NO_GPU] += 1
        elif nodes > self.fleet_nodes:
            self.tally[_Note.TOO_LARGE] += 1
        else:
            return True
        return False

    def _nodes(self, job: PastJob) -> int:
        return job.nodes or ceil((job.gpus or 0) / self.hardware.gpus_per_node)

    def submission(self, job: PastJob, first_s: int) -> Submission:
        nodes = self._nodes(job)
        gpus_held = nodes * self.hardware.gpus_per_node
        limit_s = job.limit_s or ceil(2 * job.run_s / HOUR_S) * HOUR_S
        is_drawn_movable = self.random.random() < self.movable_share
        findings = {
            _Note.RERUN: job.id in self.ids,
            _Note.UNFINISHED: job.is_unfinished,
            _Note.HELD: _arrival_s(job) > job.submit_s,
            _Note.SIZED_BY_GPUS: not job.nodes,
            _Note.ROUNDED_UP: 0 < (job.gpus or 0) < gpus_held,
            _Note.DENSER: (job.gpus or 0) > gpus_held,
            _Note.NO_LIMIT: job.limit_s is None,
            _Note.OVERRAN: job.run_s > limit_s,
            _Note.SHORT: job.run_s <= STARTUP_S,
            _Note.MAYBE_MOVABLE: job.movable is None,
            _Note.NOT_PREEMPTIBLE: job.preemptible is None,
        }
        self.tally.update(note for note, applies in findings.items() if applies)
        # The simulator adds a start to each run, and the recorded times already hold one.
        work_s = max(1, job.run_s - STARTUP_S)
        return Submission(
            self._unique(job.id),
            _arrival_s(job) - first_s,
            nodes,
            self._slice_nodes(nodes, job.slice_nodes),
            work_s,
            max(work_s, limit_s - STARTUP_S),
            CHECKPOINT_S,
            movable=is_drawn_movable if job.movable is None else job.movable,
            preemptible=bool(job.preemptible),
        )

    def _unique(self, job_id: str) -> str:
        self.ids[job_id] += 1
        return job_id if self.ids[job_id] == 1 else self._unique(f"{job_id}#{self.ids[job_id]}")

    def _slice_nodes(self, nodes: int, wanted: int | None) -> int:
        with suppress(Invalid):
            size = shape_of(self.hardware, nodes=nodes, gpus=None, slice_nodes=wanted).slice_nodes
            if nodes <= self.nodes_in_slices_of[size]:
                self.tally[_Note.DEFAULT_SLICE] += wanted is None and nodes > 1
                return size
        self.tally[_Note.CHANGED_SLICE if wanted else _Note.OTHER_SLICE] += 1
        return max(
            size for size, room in self.nodes_in_slices_of.items() if nodes % size == 0 and nodes <= room
        )

    def job_notes(self) -> Iterator[str]:
        for reason, rows in self.history.skipped.items():
            yield f"Left out {count(rows, 'row')} {reason}."
        for note in _Note:
            if self.tally[note]:
                yield note.format(
                    jobs=count(self.tally[note], "job"),
                    fleet_nodes=count(self.fleet_nodes, "node"),
                    gpus_per_node=self.hardware.gpus_per_node,
                    largest_rack=self.hardware.largest_rack,
                    slice_nodes=self.hardware.slice_nodes,
                    share=f"{self.movable_share * 100:g}%",
                    seed=self.seed,
                )
        if self.history.jobs and not self.tracks_gpus:
            yield "The history counts no GPUs, so every job is taken to need whole GPU nodes."


def _arrival_s(job: PastJob) -> int:
    return max(job.submit_s, job.eligible_s or 0)


def _summary(scenario: Scenario) -> str:
    nodes = sum(scenario.rack_sizes)
    load = sum(job.nodes * (scenario.startup_s + job.work_s) for job in scenario.jobs) / (
        nodes * scenario.horizon_s
    )
    return (
        f"Replaying {count(len(scenario.jobs), 'job')} over {scenario.horizon_s / DAY_S:,.1f} days "
        f"on {count(nodes, 'node')}: they ask for {load:.1%} of the fleet's time."
    )


def _fixed_notes() -> list[str]:
    return [
        "The fleet starts empty. The replay ends when the history does, and cuts off unfinished jobs.",
        "No node fails: a history does not record faults, so recovery is not measured.",
        "All jobs share one queue and one priority: partitions, quotas and reservations are not replayed.",
        f"A start takes {STARTUP_S} s of the recorded run time, and saving for a move takes {SAVE_S} s.",
    ]
