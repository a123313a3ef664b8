"""Advice on fleets where other people's jobs are split across racks."""

from random import Random

from apps.engine import defrag
from apps.engine.capacity import is_split
from apps.engine.model import Node, Rack
from apps.engine.others import About, OtherJob, as_jobs, hardware_of
from apps.engine.policy import Policy
from apps.engine.state import State


def scattered_fleet(seed, *, split_jobs_move):
    """Fill about half of four racks, in order, with jobs that run on from one rack into the next."""
    random, racks = Random(seed), [Rack(number, f"r{number}") for number in range(4)]
    nodes = {f"n{number}": Node(number, f"n{number}", racks[number // 18], 4) for number in range(72)}
    used, others = [name for name in nodes if random.random() < 0.55], {}
    while used:
        size = random.choice([1, 2, 4, 8, 16])
        on, used = used[:size], used[size:]
        about = About(can_requeue=random.random() < 0.85)
        if len({nodes[name].rack for name in on}) > 1 and not split_jobs_move:
            about = About(can_requeue=False)
        seats = tuple((name, 4) for name in on)
        others[len(others) + 1] = OtherJob(on[0], "", len(on), 4 * len(on), seats=seats, about=about)
    return State(racks, as_jobs(others, nodes, hardware_of(racks), for_advice=True), policy=Policy())


def test_gathering_gives_sound_plans_and_never_opens_less(monkeypatch):
    monkeypatch.setattr(defrag, "RACK_ROUNDS_FOR_A_PREVIEW", 0)  # As few rounds as a large fleet gets.
    gathered = gained = 0
    for seed in range(150):
        state = scattered_fleet(seed, split_jobs_move=True)
        plan = defrag.open_slices(state, 16)
        seats = {job: job.seats for job in state.jobs.values()} | {it.job: it.seats for it in plan.moves}
        taken = [*plan.room, *(seat.node for its in seats.values() for seat in its.values())]
        assert len(taken) == len(set(taken))
        assert len(plan.room) % 16 == 0
        for move in plan.moves:
            assert move.job.movable
            assert len(move.seats) == move.job.nodes
            assert len({seat.node.rack for seat in move.seats.values()}) == 1
            gathered += is_split(move.job)
        without = defrag.open_slices(scattered_fleet(seed, split_jobs_move=False), 16)
        assert len(plan.room) >= len(without.room)
        gained += len(plan.room) > len(without.room)
    assert gathered >= gained > 20
