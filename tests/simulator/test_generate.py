from collections import Counter
from statistics import fmean

import pytest

from apps.simulator.generate import Kind, generate
from apps.simulator.scoring import score


def test_a_seed_gives_one_scenario():
    first, again, other = (generate(Kind.MIXED, racks=8, days=5, seed=seed) for seed in (1, 1, 2))

    assert first == again
    assert first.jobs != other.jobs
    assert first.faults != other.faults


def test_mixed_jobs_ask_for_the_given_load():
    scenario = generate(Kind.MIXED, racks=64, days=40, load=0.6)

    asked = sum(job.nodes * job.work_s for job in scenario.jobs) / (64 * 18 * scenario.horizon_s)
    assert asked == pytest.approx(0.6, rel=0.1)
    assert fmean(job.movable for job in scenario.jobs) == pytest.approx(0.8, abs=0.02)


def test_a_small_fleet_gets_no_job_of_more_than_half_its_nodes():
    assert max(job.nodes for job in generate(Kind.MIXED, racks=2, days=60).jobs) == 16


def test_two_percent_of_nodes_are_down():
    assert score(generate(Kind.SPARES, racks=64, days=1000), []).healthy == pytest.approx(0.98, abs=0.002)


@pytest.mark.parametrize(
    ("kind", "jobs"),
    [
        (Kind.WHOLE_RACK, {(18, False): 3}),
        (Kind.SPARES, {(16, False): 3}),
        (Kind.SPARES_LENT, {(16, False): 3, (1, True): 18}),
    ],
)
def test_endless_kinds_differ_in_their_jobs_but_not_their_faults(kind, jobs):
    scenario = generate(kind, racks=3, days=50)

    assert Counter((job.nodes, job.preemptible) for job in scenario.jobs) == jobs
    assert all(job.work_s > scenario.horizon_s for job in scenario.jobs)
    assert scenario.faults == generate(Kind.MIXED, racks=3, days=50).faults != ()
