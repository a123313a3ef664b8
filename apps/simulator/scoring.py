"""The figures of a schedule. Counts cover all of it; the rest begin when the warm-up ends."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apps.simulator.scenario import Ending, Run, Scenario, Submission

BIG_JOB_NODES = 8


@dataclass(frozen=True, slots=True)
class Figures:
    goodput: float
    guaranteed_goodput: float
    healthy: float
    wait_s: int
    big_wait_p95_s: int
    small_wait_p95_s: int
    worst_wait_s: int
    recovery_s: int
    finished: int
    failures: int
    moves: int
    most_moves_of_a_job: int
    preemptions: int
    spilled_runs: int


class Span(NamedTuple):
    """A number of nodes over a period of time."""

    from_s: float
    to_s: float
    nodes: float

    def node_s_within(self, from_s: float, to_s: float) -> float:
        return self.nodes * max(0, min(self.to_s, to_s) - max(self.from_s, from_s))


def score(scenario: Scenario, runs: Sequence[Run]) -> Figures:
    """Compute a schedule's figures. `runs` must be in order of their start."""
    waits = waits_of(scenario, runs)
    recoveries = list(recoveries_s(scenario, runs))
    endings = Counter(run.ending for run in runs)
    stopped = [run.job for run in runs if _was_stopped(scenario, run)]
    moves = Counter(job.id for job in stopped if not job.preemptible)
    guaranteed = [run for run in runs if not run.job.preemptible]
    return Figures(
        goodput=round(_share(scenario, kept_work(scenario, runs)), 4),
        guaranteed_goodput=round(_share(scenario, kept_work(scenario, guaranteed)), 4),
        healthy=round(1 - _share(scenario, outages(scenario)), 4),
        wait_s=round(sum(job.nodes * s for job, s in waits) / max(1, sum(job.nodes for job, _ in waits))),
        big_wait_p95_s=p95([s for job, s in waits if job.nodes >= BIG_JOB_NODES]),
        small_wait_p95_s=p95([s for job, s in waits if job.nodes < BIG_JOB_NODES]),
        worst_wait_s=max((s for _, s in waits), default=0),
        recovery_s=round(sum(recoveries) / max(1, len(recoveries))),
        finished=endings[Ending.DONE],
        failures=endings[Ending.FAILED],
        moves=moves.total(),
        most_moves_of_a_job=max(moves.values(), default=0),
        preemptions=len(stopped) - moves.total(),
        spilled_runs=_spilled_runs(scenario, runs),
    )


def waits_of(scenario: Scenario, runs: Sequence[Run]) -> list[tuple[Submission, int]]:
    """How long each guaranteed job that came after the warm-up was kept from running."""
    served_s: Counter[str] = Counter()
    done_s: dict[str, int] = {}
    for run in runs:
        served_s[run.job.id] += run.end_s - run.start_s
        if _was_stopped(scenario, run):
            served_s[run.job.id] -= scenario.save_s + scenario.startup_s
        elif run.ending is Ending.DONE:
            done_s[run.job.id] = run.end_s
    return [
        (job, done_s.get(job.id, scenario.horizon_s) - job.submit_s - served_s[job.id])
        for job in scenario.jobs
        if not job.preemptible and scenario.warmup_s <= job.submit_s < scenario.horizon_s
    ]


def kept_work(scenario: Scenario, runs: Sequence[Run]) -> Iterator[Span]:
    """Yield the work that each run kept. It counts from the end of startup, as only later work is lost."""
    for run in runs:
        from_s = run.start_s + scenario.startup_s
        yield Span(from_s, from_s + run.kept_s / run.speed, run.job.nodes * run.speed)


def outages(scenario: Scenario) -> Iterator[Span]:
    """Yield the periods that nodes were down, counting a node's overlapping faults once."""
    counted_to_s: defaultdict[int, int] = defaultdict(int)
    for fault in sorted(scenario.faults, key=lambda fault: fault.down_s):
        if fault.up_s > counted_to_s[fault.node]:
            yield Span(max(fault.down_s, counted_to_s[fault.node]), fault.up_s, 1)
            counted_to_s[fault.node] = fault.up_s


def _share(scenario: Scenario, spans: Iterator[Span]) -> float:
    node_s = sum(span.node_s_within(scenario.warmup_s, scenario.horizon_s) for span in spans)
    return node_s / (sum(scenario.rack_sizes) * (scenario.horizon_s - scenario.warmup_s))


def recoveries_s(scenario: Scenario, runs: Sequence[Run]) -> Iterator[int]:
    next_start_s: dict[str, int] = {}
    for run in reversed(runs):
        if run.ending is Ending.FAILED and not run.job.preemptible and run.end_s >= scenario.warmup_s:
            yield next_start_s.get(run.job.id, scenario.horizon_s) - run.end_s
        next_start_s[run.job.id] = run.start_s


def _spilled_runs(scenario: Scenario, runs: Sequence[Run]) -> int:
    """Count the runs with a slice that spans racks. Speed cannot tell: spilling may cost nothing."""
    rack_of = [rack for rack, size in enumerate(scenario.rack_sizes) for _ in range(size)]
    return sum(
        any(
            rack_of[node] != rack_of[run.nodes[rank - rank % run.job.slice_nodes]]
            for rank, node in enumerate(run.nodes)
        )
        for run in runs
    )


def _was_stopped(scenario: Scenario, run: Run) -> bool:
    """Return whether the run was moved or preempted. A save that ends with the scenario does not count."""
    return run.ending is Ending.STOPPED and run.end_s < scenario.horizon_s


def p95(values: list[int]) -> int:
    return sorted(values)[len(values) * 95 // 100] if values else 0
