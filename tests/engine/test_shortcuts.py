"""The shortcuts that make a long queue cheap decide as the plain, slow forms do."""

from math import inf
from random import Random

import pytest

from apps.engine import actions, cycle, forecast, holds, recovery
from apps.engine.admission import fits_when_emptied, quota_kept_for
from apps.engine.closings import still_open
from apps.engine.eligibility import nodes_for, outside
from apps.engine.maintenance import is_closed_to
from apps.engine.model import Job, Team
from apps.engine.queue import firsts_waiting
from apps.engine.state import queue_order
from tests.engine.test_properties import Storm
from tests.engine.world import World

SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 16))]


class DeepStorm(Storm):
    """Many jobs of few kinds, with quotas, windows and reservations that come and go."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        self.teams = [Team("red", quota_gpus=random.choice([64, 160])), Team("blue")]
        self.world = World(
            *[18] * 6,
            gpu_types=random.choices(random.choice(["X", "XXYW"]), k=6),
            spines=random.choices("12", k=6),
            backfill_depth=random.choice([3, 200]),
        )
        self.state = self.world.state

    def submit(self):
        random = self.random
        size = random.choice([(1, 1, 1), (1, 1, 3), (2, 2), (8, 8), (16, 16), (32, 16), (80, 16)])
        team, is_preemptible = random.choice(self.teams), random.random() < 0.15
        for _ in range(random.choice([1, 4])):
            self.world.job(
                *size,
                team=team,
                movable=random.random() < 0.4,
                preemptible=is_preemptible,
                time_limit_s=random.choice([inf, *range(300, 3000, 300)]),
            )

    def hold(self):
        random, state = self.random, self.state
        nodes = frozenset(random.sample(random.choice(state.racks).nodes, random.choice([4, 18, 18])))
        starts_s, team = state.now_s + random.randrange(0, 3000, 300), random.choice(["", "", "red"])
        ends_s = starts_s + random.choice([300, 900])
        state.holds.append(holds.Hold(nodes, starts_s, ends_s, team, not team, random.random() < 0.3))

    def play(self, steps):
        """Yield what is decided at each step."""
        random, state = self.random, self.state
        happenings = [self.submit, self.exit, self.let_go, self.cancel, self.hold]
        for _ in range(steps):
            for happening in random.choices(happenings, [5, 4, 8, 1, 1], k=3):
                happening()
            if random.random() < 0.5:
                state.now_s += random.choice([20, 100])
                state.nodes_changed(holds.apply(state.holds, state.now_s))
            cycle.decide(state)
            decided = [
                (type(it).__name__, it.job.id, repr(it.job.seats), repr(it.job.next_seats))
                for it in state.take_actions()
                if isinstance(it, actions.JobAction)
            ]
            yield decided, [first.job.id for first in firsts_waiting(state)]


@pytest.mark.parametrize("seed", SEEDS)
def test_passing_over_like_jobs_and_quiet_racks_changes_no_decision(seed, monkeypatch):
    quick = list(DeepStorm(seed).play(100))
    monkeypatch.setattr("apps.engine.sieve.Sieve.sift", lambda _, jobs: jobs)
    monkeypatch.setattr(recovery, "may_have_leavers", lambda *_: True)
    assert quick == list(DeepStorm(seed).play(100))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_indexes_of_a_kept_state_agree_with_a_plain_search(seed):
    storm = DeepStorm(seed)
    state, red = storm.state, storm.teams[0]
    for _ in storm.play(60):
        could_run = [
            job
            for job in red.queue
            if job.gpus <= red.quota_gpus and fits_when_emptied(state, job, nodes_for(state, job))
        ]
        for job in red.queue[::4]:
            ahead = (other for other in could_run if queue_order(other) < queue_order(job))
            assert quota_kept_for(state, job) is next(ahead, None)
        for job in state.queue[::8]:
            plain = outside(state, state.everywhere, lambda it, job=job: is_closed_to(state, job, it))
            assert still_open(state, job, state.everywhere).racks == plain.racks
        shared = {job.seats[0].node for job in state.sharers}
        assert {node: room for room, nodes in state.shared_nodes.groups.items() for node in nodes} == {
            node: (all(job.yields for job in node.owners), node.free_gpus.bit_count())
            for node in shared
            if node.takes_work and node.free_gpus
        }


@pytest.mark.parametrize("seed", SEEDS)
def test_the_largest_job_is_the_one_that_trying_every_size_finds(seed, monkeypatch):
    def plain(counts, _, key):
        return max((place for place, count in enumerate(counts, start=1) if not key(count)), default=0)

    storm = DeepStorm(seed)
    for step, _ in enumerate(storm.play(30)):
        like = Job(0, 1, 1, 4, storm.teams[step % 2], same_spine=step % 3 == 0, submitted_s=inf)
        quick = [forecast.largest_job_now(storm.state, like, size) for size in (None, 1, 4)]
        with monkeypatch.context() as patch:
            patch.setattr(forecast, "bisect_left", plain)
            assert quick == [forecast.largest_job_now(storm.state, like, size) for size in (None, 1, 4)]


@pytest.mark.parametrize("has_first", [False, True])
def test_a_pass_stops_at_its_limit_and_the_next_carries_on(has_first):
    world = World(18)
    world.put("A", 10, time_limit_s=3600)
    if has_first:
        world.job(16)
    jobs = [world.job(1, time_limit_s=60) for _ in range(7)]
    for running in (3, 6, 7):
        cycle.schedule(world.state, 3)
        assert sum(job.running for job in jobs) == running
