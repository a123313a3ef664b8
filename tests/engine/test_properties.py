"""Seeded storms of submits, exits, faults, holds and plans against the engine alone."""

from math import inf
from random import Random

import pytest

from apps.engine import actions, cycle, defrag, plans
from apps.engine.model import Cause, Exit, Health, Recovery
from apps.engine.placement import place
from tests import invariants
from tests.engine.world import World

SHAPES = [(1, 1), (1, 1), (2, 2), (2, 1), (3, 3), (4, 4), (8, 8), (8, 4), (9, 9), (16, 16), (16, 8), (32, 16)]


class Storm:
    def __init__(self, seed):
        self.random = random = Random(seed)
        sizes = random.choices([18, 18, 18, 9, 16], k=random.randint(2, 5))
        self.world = World(
            *sizes, moves_at_once=random.choice([1, 16]), move_cooldown_s=random.choice([0, 600])
        )
        self.state = self.world.state

    def submit(self):
        random = self.random
        gpus = random.choice([None] * 6 + [1, 2, 3])
        self.world.job(
            *((1, 1) if gpus else random.choice(SHAPES)),
            gpus=gpus,
            movable=random.random() < 0.7,
            preemptible=random.random() < 0.2,
            priority=random.choice([0, 0, 1]),
            retries_left=random.choice([0, 2]),
            time_limit_s=random.choice([inf, 600, 7200]),
            recovery=random.choice([*Recovery, Recovery.RESTART, Recovery.REPLACE]),
            **self.job_fields(),
        )

    def job_fields(self):
        return {}

    def pick_job(self, wanted):
        jobs = [job for job in self.state.jobs.values() if wanted(job)]
        return self.random.choice(jobs) if jobs else None

    def exit(self):
        if job := self.pick_job(lambda job: job.running and job.seats and not job.leaving):
            how = self.random.choice([Exit.OK, Exit.OK, Exit.OK, Exit.ERROR, Exit.VANISHED])
            ranks = job.seats if how is Exit.OK else [self.random.choice(list(job.seats))]
            self.state.report_exits(job, dict.fromkeys(ranks, how))

    def let_go(self):
        if job := self.pick_job(lambda job: job.leaving):
            self.world.let_go(job)

    def cancel(self):
        if job := self.pick_job(lambda job: True):
            self.state.cancel(job)

    def trouble(self):
        node = self.random.choice(list(self.world.nodes.values()))
        match self.random.randrange(5):
            case 0:
                node.held = True
            case 1:
                node.vacate_s = self.state.now_s + self.random.choice([0, 900])
                node.held = node.vacate_s == self.state.now_s
            case _:
                node.health = Health.FAILED
        self.state.nodes_changed([node])

    def mend(self, most=1):
        troubled = [node for node in self.world.nodes.values() if not node.is_sound or node.vacate_s < inf]
        for node in self.random.sample(troubled, min(most, len(troubled))):
            node.health, node.held, node.stuck, node.vacate_s = Health.HEALTHY, False, False, inf
            self.state.nodes_changed([node])

    def plan(self):
        if self.state.plans and self.random.random() < 0.5:
            self.state.plans[0].abort_requested = True
        elif not self.state.plans:
            plan = defrag.open_slices(self.state, self.random.choice([8, 16]), 1)
            if plan.moves and not plans.why_stale(self.state, plan):
                plans.begin(self.state, plan)

    def step(self):
        weights = {
            self.submit: 6,
            self.exit: 3,
            self.let_go: 8,
            self.cancel: 1,
            self.trouble: 2,
            self.mend: 2,
        }
        weights[self.plan] = 1
        for happening in self.random.choices(list(weights), list(weights.values()), k=2):
            happening()
        self.state.now_s += self.random.choice([0, 1, 20])
        cycle.decide(self.state)
        invariants.check(self.state)
        for action in self.state.take_actions():
            check_action(action)


def check_action(action):
    match action:
        case actions.Start():
            assert all(node.health is Health.HEALTHY and not node.stuck for node, _ in action.seats.values())
        case actions.Stop(cause=Cause.MOVE):
            assert action.job.movable
        case actions.Stop(cause=Cause.PREEMPTION):
            assert action.job.preemptible
        case actions.Stop(cause=Cause.MAINTENANCE):
            assert action.job.yields


@pytest.mark.parametrize(
    "seed", [*range(10), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(10, 30))]
)
def test_the_invariants_hold_through_a_storm_and_the_fleet_settles_after_it(seed):
    storm = Storm(seed)
    for _ in range(200):
        storm.step()

    storm.world.settle()
    storm.mend(most=100)
    storm.world.settle()
    state = storm.state
    assert not state.plans
    assert not state.expecting
    while running := [job for job in state.jobs.values() if job.running]:
        storm.world.end(running[0])
        invariants.check(state)
    assert all(place(state, job, state.everywhere) is None for job in state.queue)
