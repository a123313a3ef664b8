from dataclasses import replace
from math import inf

import pytest

from apps.engine.queue import firsts_waiting
from apps.engine.reservation import reserve_for
from apps.simulator.baselines import Blind, Block
from apps.simulator.generate import Kind, generate
from apps.simulator.scenario import Ending, Fault, Scenario, Submission
from apps.simulator.schedulers import Rackconsole
from apps.simulator.world import simulate

DAY_S = 86_400


def job(name, submit_s, nodes, work_s, movable=False):
    return Submission(name, submit_s, nodes, nodes, work_s, 10 * work_s, 3600, movable, False)


def play(scheduler, racks, *jobs, faults=()):
    scenario = Scenario("test", racks, jobs, faults, horizon_s=DAY_S)
    return [
        (run.job.id, run.start_s, run.end_s, run.ending) for run in simulate(scenario, scheduler(scenario))
    ]


def test_a_failed_run_keeps_whole_checkpoints_and_restarts_on_a_spare():
    runs = play(Rackconsole, (18,), job("x", 0, 16, 10_000), faults=(Fault(0, 5000, DAY_S),))
    assert runs == [("x", 0, 5000, Ending.FAILED), ("x", 5000, 5000 + 300 + 10_000 - 3600, Ending.DONE)]


def test_a_moved_run_loses_only_its_save_and_its_restart():
    eights = [job(name, 0, 8, 20_000, movable=True) for name in "xy"]
    runs = play(Rackconsole, (18, 18), job("gap", 0, 10, 100), *eights, job("big", 1000, 16, 50))
    assert ("big", 1120, 1470, Ending.DONE) in runs
    assert max(end_s for _, _, end_s, _ in runs) == 300 + 20_000 + 120 + 300


def test_blind_splits_a_slice_and_runs_slowly_where_block_waits():
    jobs = (job("x", 0, 3, 1000), job("y", 0, 3, 5700), job("z", 0, 2, 570))
    assert ("z", 0, 300 + 570, Ending.DONE) in play(Blind, (4, 4), *jobs)
    assert ("y", 0, 300 + 10_000, Ending.DONE) in play(Blind, (4, 4), *jobs)
    assert ("z", 1300, 2170, Ending.DONE) in play(Block, (4, 4), *jobs)


@pytest.mark.parametrize("seed", range(3))
def test_changing_the_future_changes_no_earlier_decision(seed):
    scenario = generate(Kind.MIXED, racks=6, days=4, load=1.0, seed=seed)
    cut_s = 2 * DAY_S
    scenario = replace(scenario, faults=(*scenario.faults, Fault(3, cut_s - 5000, cut_s + 10)))
    runs = simulate(scenario, Rackconsole(scenario))

    finished = {run.job.id for run in runs if run.ending is Ending.DONE and run.end_s <= cut_s}
    other = replace(
        scenario,
        jobs=tuple(
            job if job.id in finished else replace(job, work_s=job.limit_s)
            for job in scenario.jobs
            if job.submit_s <= cut_s
        ),
        faults=(
            *(
                replace(f, up_s=f.up_s if f.up_s <= cut_s else 9 * DAY_S)
                for f in scenario.faults
                if f.down_s <= cut_s
            ),
            *(Fault(node, cut_s + 1, 3 * DAY_S) for node in range(20, 60)),
        ),
    )

    def past(runs):
        return [
            (run.job.id, run.start_s, min(run.end_s, cut_s), run.nodes)
            for run in runs
            if run.start_s <= cut_s
        ]

    other_runs = simulate(other, Rackconsole(other))
    assert other_runs != runs
    assert past(other_runs) == past(runs)


class Promising(Rackconsole):
    """Notes the earliest start that each first waiting job was promised."""

    def __init__(self, scenario):
        super().__init__(scenario)
        self.promised_s = {}

    def decide(self):
        yield from super().decide()
        for first, _ in firsts_waiting(self.state):
            # Whoever is ahead of it now may hold up those that were promised something before.
            self.promised_s = {
                key: at_s
                for key, at_s in self.promised_s.items()
                if key in self.started | {(first.id, first.attempt)}
            }
            # An older job that is between two runs is about to be ahead of it.
            if any(job.id < first.id and (job.cause or job.next_seats) for job in self.state.jobs.values()):
                return
            key = (first.id, first.attempt)
            self.promised_s[key] = min(
                self.promised_s.get(key, inf), reserve_for(self.state, first, self.state.everywhere).start_s
            )

    @property
    def started(self):
        queued = {(job.id, job.attempt) for job in self.state.queue}
        return self.promised_s.keys() - queued


@pytest.mark.parametrize("seed", range(6))
def test_the_first_waiting_job_starts_when_promised_though_every_job_uses_its_whole_limit(seed):
    scenario = generate(Kind.MIXED, racks=6, days=10, load=0.5, seed=seed)
    scenario = replace(scenario, faults=(), jobs=tuple(replace(j, work_s=j.limit_s) for j in scenario.jobs))
    scheduler = Promising(scenario)
    starts_s = {}
    for run in simulate(scenario, scheduler):
        starts_s.setdefault(scenario.jobs.index(run.job), []).append(run.start_s)
    delays_s = [
        starts_s[job][attempt] - promised_s
        for (job, attempt), promised_s in scheduler.promised_s.items()
        if attempt < len(starts_s.get(job, ()))
    ]
    assert len(delays_s) > 15
    assert max(delays_s) <= scenario.save_s
