"""Schedules small enough to score by hand: two racks of 10 nodes for 1,000 s, or 20,000 node-seconds."""

from dataclasses import replace

from apps.simulator.scenario import Ending, Fault, Run, Scenario, Submission
from apps.simulator.scoring import score


def job(name="a", nodes=2, submit_s=0, **changes):
    return replace(Submission(name, submit_s, nodes, nodes, 400, 400, 100, True, False), **changes)


def run(job, start_s, end_s, ending, kept_s, first_node=0, speed=1.0):
    return Run(job, start_s, end_s, tuple(range(first_node, first_node + job.nodes)), ending, kept_s, speed)


def figures(jobs, runs, faults=(), **settings):
    return score(Scenario("", (10, 10), jobs, faults, 1000, startup_s=10, save_s=20, **settings), runs)


def test_waits_are_weighted_by_nodes_and_a_job_that_never_starts_waits_to_the_end():
    small, big = job(), job("b", nodes=8, submit_s=400)

    scored = figures([small, big], [run(small, 100, 510, Ending.DONE, 400)])

    assert scored.wait_s == (2 * 100 + 8 * 600) / 10
    assert (scored.small_wait_p95_s, scored.big_wait_p95_s, scored.worst_wait_s) == (100, 600, 600)
    assert (scored.goodput, scored.finished) == (0.04, 1)


def test_the_95th_percentile_leaves_out_the_worst_twentieth():
    scored = figures([job(str(wait_s), submit_s=1000 - wait_s) for wait_s in range(1, 101)], [])

    assert (scored.small_wait_p95_s, scored.worst_wait_s) == (96, 100)


def test_a_move_adds_its_save_and_its_startup_to_the_wait():
    a = job()

    scored = figures([a], [run(a, 0, 130, Ending.STOPPED, 100), run(a, 135, 445, Ending.DONE, 300)])

    assert (scored.wait_s, scored.moves, scored.most_moves_of_a_job, scored.preemptions) == (35, 1, 1, 0)


def test_a_save_that_ends_with_the_scenario_is_no_move():
    a = job(submit_s=900)

    scored = figures([a], [run(a, 900, 1000, Ending.STOPPED, 90)])

    assert (scored.wait_s, scored.moves) == (0, 0)


def test_recovery_lasts_until_the_next_run_or_the_end():
    a = job()
    runs = [run(a, 0, 150, Ending.FAILED, 100), run(a, 200, 250, Ending.FAILED, 0, first_node=2)]

    scored = figures([a], runs, [Fault(0, 150, 400), Fault(2, 250, 5000)])

    assert (scored.recovery_s, scored.failures) == ((50 + 750) / 2, 2)
    assert (scored.goodput, scored.healthy) == (0.01, 0.95)


def test_a_preemptible_job_adds_goodput_but_no_wait():
    a = job(preemptible=True)

    scored = figures([a], [run(a, 50, 180, Ending.STOPPED, 100)])

    assert (scored.goodput, scored.guaranteed_goodput) == (0.01, 0)
    assert (scored.preemptions, scored.moves, scored.worst_wait_s) == (1, 0, 0)


def test_the_warm_up_hides_work_and_waits_but_not_counts():
    a = job()

    scored = figures([a], [run(a, 190, 600, Ending.DONE, 400)], [Fault(5, 0, 600)], warmup_s=500)

    assert (scored.goodput, scored.healthy, scored.wait_s, scored.finished) == (0.02, 0.99, 0, 1)


def test_a_run_is_spilled_only_where_a_slice_spans_racks():
    split, whole = job(), job("b", nodes=4, slice_nodes=2)
    runs = [
        run(whole, 0, 410, Ending.DONE, 400, first_node=8),
        run(split, 590, 1000, Ending.CUT_OFF, 200, first_node=9, speed=0.5),
    ]

    scored = figures([split, whole], runs)

    assert (scored.spilled_runs, scored.goodput) == (1, (4 * 400 + 2 * 200) / 20_000)


def test_overlapping_faults_count_once():
    assert figures([], [], [Fault(0, 100, 400), Fault(0, 0, 300), Fault(0, 150, 200)]).healthy == 0.98
