"""The indexes stay true in a state that outlives its pass, where no fresh load would put them right."""

import pytest

from apps.engine import cycle, plans
from apps.engine.model import Exit, Job, Move, Origin, Plan, Step
from apps.engine.policy import DefragMode
from apps.engine.reservation import reserve_for
from tests.engine.world import World


def test_the_longest_grace_counts_a_job_that_joins_an_empty_queue():
    world = World(4)
    assert world.state.longest_grace_of_movers_s() == 0
    world.state.admit([Job(1, 8, 4, 32, world.team, movable=True, grace_s=900)])
    assert world.state.longest_grace_of_movers_s() == 900


def test_a_reservation_counts_on_a_passer_only_while_the_waiting_job_comes_first():
    world = World(2, defrag_mode=DefragMode.AUTOMATIC)
    state = world.state
    waiting = world.job(2, origin=Origin.STEERED, stands_as=(0, 0, 1))
    passer = world.job(1, movable=True, time_limit_s=1000)
    state.start(passer, {0: world.nodes["a1"].whole}, passed_reservation=True)
    assert reserve_for(state, waiting, state.everywhere).start_s == 0

    waiting.stands_as = (0, 0, 3)  # Its cluster has put another job in its place.
    state.sort_queues()
    assert reserve_for(state, waiting, state.everywhere).start_s == 1000


@pytest.mark.parametrize("queued", [0, 1])
def test_a_mover_that_ends_as_its_plan_is_aborted_stays_out_of_the_queue(queued):
    world = World(2, 2, moves_at_once=1)
    state = world.state
    ending, refusing = world.put("A", 1, movable=True), world.put("A", 1, movable=True, origin=Origin.STEERED)
    waiting = [world.job(8) for _ in range(queued)]
    moves = [
        Move(job, job.attempt, job.seats, {0: world.nodes[name].whole}, 1)
        for job, name in [(refusing, "b1"), (ending, "b2")]
    ]
    plans.begin(state, Plan(moves, world.racks["A"].nodes, 2))

    refusing.stop_refusal = "a disruption budget forbids it"
    state.report_exits(ending, {0: Exit.OK})
    cycle.decide(state)

    assert [move.step for move in moves] == [Step.SKIPPED, Step.SKIPPED]
    assert (state.queue, state.running) == (waiting, {refusing})
