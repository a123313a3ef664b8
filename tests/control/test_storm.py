"""Seeded storms through the real services, loops and database, with tasks lost and repeated."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from random import Random

import pytest
from django.utils import timezone

from apps.control.decider import deciding
from apps.control.decider.loading import load
from apps.control.models import Plan
from apps.control.reconciler import sync
from apps.control.services import draining, plans
from apps.errors import Conflict
from apps.fleet import holds
from apps.fleet import services as fleet
from apps.fleet.models import Hold, Node, Rack
from apps.formats.job.spec import JobSpec
from apps.jobs import services as jobs
from apps.jobs.models import Claim, Job, Launch
from tests import invariants
from tests.cluster import ACTOR, LiveJob
from tests.kept_state import check_every_refresh

SIZES = [{"gpus": 1}, {"gpus": 3}, *({"nodes": nodes} for nodes in (1, 2, 2, 4, 4, 8, 8, 16, 32))]
SIZES += [{"nodes": 8, "slice_nodes": 4}]
STEPS = 160


class Storm:
    def __init__(self, cluster, seed):
        self.cluster, self.random = cluster, Random(seed)
        cluster.racks(18, 18, 18)
        cluster.policy(moves_at_once=self.random.choice([1, 4]), move_cooldown_s=60)
        cluster.backend.lingering = lambda launch: self.random.random() < 0.4

    def one_of(self, rows):
        rows = list(rows)
        return [self.random.choice(rows)] if rows else []

    def submit(self):
        random = self.random
        flags = {"movable": random.random() < 0.7, "preemptible": random.random() < 0.2}
        recovery = random.choice(["restart", "restart", "replace", "none"])
        jobs.submit(JobSpec(**random.choice(SIZES), **flags, recovery=recovery, retries=1, grace_s=40), ACTOR)

    def exit(self):
        for job in self.one_of(Job.objects.filter(state="running")):
            code = self.random.choice([0, 0, 0, 1, None])
            launches = Launch.objects.filter(attempt__job=job, state="running")
            for launch in launches if code == 0 else launches[:1]:
                self.cluster.backend.end(launch.id, code)

    def cancel(self):
        for job in self.one_of(Job.objects.unfinished()):
            jobs.cancel(job, ACTOR)

    def fail(self):
        for target in self.one_of([*Node.objects.all(), *Rack.objects.all()]):
            fleet.fail(target, ACTOR)

    def repair(self):
        for model in (Node, Rack):
            for target in self.one_of(model.objects.filter(health="failed")):
                fleet.repair(target, ACTOR)

    def hold(self):
        starts_at = timezone.now() + timedelta(seconds=self.random.choice([0, 200]))
        for node in self.one_of(Node.objects.all()):
            if self.random.random() < 0.5:
                holds.hold(node, ACTOR)
            else:
                draining.drain(node, ACTOR, starts_at=starts_at, ends_at=starts_at + timedelta(seconds=300))

    def release(self):
        for hold in self.one_of(Hold.objects.standing()):
            holds.release(hold.node, ACTOR, hold_id=hold.id)

    def propose(self):
        plans.propose(ACTOR, self.random.choice([4, 8, 16]), slices=1)

    def apply_or_abort(self):
        for plan in self.one_of(Plan.objects.filter(state__in=["proposed", "running"])):
            with suppress(Conflict):
                (plans.apply if plan.state == "proposed" else plans.abort)(plan, ACTOR)

    def step(self):
        random = self.random
        happenings = [self.submit] * 5 + [self.exit] * 3 + [self.fail, self.repair, self.apply_or_abort] * 2
        random.choice([*happenings, self.cancel, self.hold, self.release, self.propose])()
        self.cluster.clock.shift(random.choice([1, 5, 30]))
        for task in random.choices([*deciding.STEPS, "sync", "sync"], k=random.randint(0, 3)):
            sync.run() if task == "sync" else deciding.run(task)
        check()

    def calm(self):
        self.cluster.backend.lingering = lambda launch: False
        for target in (*Node.objects.filter(health="failed"), *Rack.objects.filter(health="failed")):
            fleet.repair(target, ACTOR)
        Hold.objects.update(released_at=timezone.now())
        self.cluster.wait(3600)


def check():
    invariants.check(load().state)
    alive = list(
        Launch.objects.filter(gone_at=None).values_list("node", "gpu_mask", "released", "attempt__job")
    )
    on_gpus = Counter((node, index) for node, mask, *_ in alive for index in range(4) if mask >> index & 1)
    assert max(on_gpus.values(), default=1) == 1, "two launches are alive on one GPU"
    owned = set(Claim.objects.filter(is_next=False).values_list("gpu__node", "job"))
    assert {(node, job) for node, _, released, job in alive if not released} <= owned
    assert not Launch.objects.filter(cause="move", attempt__job__movable=False).exists()
    for job in Job.objects.filter(retries_used__gt=0):
        assert job.retries_used <= job.attempts.filter(cause="error").count()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_the_invariants_hold_at_every_step_and_every_job_runs_once_it_is_calm(cluster, seed, monkeypatch):
    check_every_refresh(monkeypatch)
    storm = Storm(cluster, seed)
    for _ in range(STEPS):
        storm.step()

    storm.calm()
    assert not Plan.objects.filter(state="running").exists()
    while running := Job.objects.filter(state="running").first():
        LiveJob(cluster, running).exit(0)
        check()
    assert not Job.objects.unfinished().exists()
    assert not Claim.objects.exists()
    assert not Launch.objects.filter(gone_at=None).exists()
