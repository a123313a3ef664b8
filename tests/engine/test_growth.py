"""Ten times the jobs cost at most fifteen times the work, counted in function calls."""

import cProfile
import pstats
from math import inf

import pytest

from apps.engine import cycle, estimates
from apps.engine.planner import Planner
from benchmarks import engine as bench
from tests.engine.world import World


def calls(function, *args):
    profile = cProfile.Profile()
    profile.runcall(function, *args)
    return pstats.Stats(profile).total_calls


def costs(shape, jobs):
    # The fleet has room for every 1-GPU job.
    load = bench.queue_of(shape, jobs, racks=28 if shape is bench.one_gpu_jobs else 8)
    return [calls(cycle.decide, load.state), *(calls(measure, load) for measure in bench.MEASURES)]


@pytest.mark.slow
@pytest.mark.parametrize("shape", bench.SHAPES)
def test_work_grows_no_faster_than_the_queue(shape):
    for short, long in zip(costs(shape, 200), costs(shape, 2000), strict=True):
        assert long <= 15 * short


@pytest.mark.parametrize("shape", [bench.full_fleet, bench.no_quota, bench.many_windows, bench.fit_nowhere])
def test_a_pass_at_rest_spends_only_a_few_calls_on_each_waiting_job(shape):
    load = bench.queue_of(shape, 1000, racks=4)
    cycle.decide(load.state)
    before = calls(bench.one_change, load)
    load.submit(1000)
    cycle.decide(load.state)
    assert calls(bench.one_change, load) - before < 12 * 1000


def test_a_pass_searches_for_room_no_more_often_than_backfill_is_deep(monkeypatch):
    world, searches = World(18, 18, 18, backfill_depth=3), []
    for rack in "ABC":
        world.put(rack, 10, time_limit_s=3600)
    for size in range(18, 8, -1):
        world.job(size)
    monkeypatch.setattr(Planner, "open_slices", lambda _, size, *__: searches.append(size))
    cycle.decide(world.state)
    assert set(searches) == {18, 17, 16, 15}


def test_a_long_queue_has_true_estimates_at_its_front_and_none_at_its_back(monkeypatch):
    world = World(2)
    jobs = [world.job(2, time_limit_s=880) for _ in range(estimates.SHORT_QUEUE)]
    monkeypatch.setattr(estimates, "MOST_WORK", 1000)
    in_full = estimates.starts_s(world.state, jobs)
    assert list(in_full.values()) == [1000 * place for place in range(len(jobs))]

    too_large = world.job(3)
    cut_short = estimates.starts_s(world.state, [*jobs, too_large])
    assert cut_short.pop(too_large) == inf
    assert 0 < len(cut_short) < len(jobs)
    assert cut_short == {job: in_full[job] for job in jobs[: len(cut_short)]}


def test_an_estimate_looks_past_the_windows_of_any_number_of_racks():
    load = bench.Workload(racks=60)
    load.drain_every_rack(first_s=60, apart_s=1)
    load.movable_share, load.draw_size = 0, lambda: (60 * 16, 16, 60 * 64)
    load.submit(1)
    [job] = load.state.queue
    assert estimates.starts_s(load.state, [job]) == {job: load.state.holds[-1].ends_s}
