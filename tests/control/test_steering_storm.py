"""Seeded storms of everything that can befall steered jobs, through the real loops."""

from dataclasses import replace
from random import Random

import pytest

from apps.control.decider.loading import load
from apps.control.models import Plan, PlanState
from apps.control.reconciler import sync
from apps.engine.model import Outcome
from apps.jobs.models import Claim, Job, Launch
from tests import invariants
from tests.control.test_steering import site as site
from tests.kept_state import check_every_refresh

SHAPES = [(1, 1), (2, 2), (4, 2), (8, 8), (8, 4), (12, 12), (16, 16)]
COOLDOWN_S = 4000


class Storm:
    def __init__(self, site, seed):
        self.site, self.random, self.sent, self.failed, self.terms = site, Random(seed), 0, [], {}

    def step(self):
        events = [self.send] * 3 + [self.fail, self.repair, self.wait]
        if self.site.steering:
            events += [self.edit, self.scale, self.end, self.let_go, self.refuse, self.lose_a_pod]
        event = self.random.choice(events)
        print(event.__name__, event())

    def take_pods(self, name, ranks):
        self.site.gone = {(name, rank) for rank in ranks}
        sync.run()
        self.site.gone = set()

    def any_job(self):
        return self.random.choice(sorted(self.site.steering))

    def send(self):
        """Send a new job, or now and then one that has ended or was let go."""
        self.sent += 1
        absent = sorted(self.terms.keys() - self.site.steering.keys())
        name = self.random.choice([f"job{self.sent}"] * 3 + absent[:1])
        terms = {it: self.random.random() < 0.5 for it in ("movable", "preemptible", "replaces_ranks")}
        self.terms[name] = terms | {"can_stop": self.random.random() < 0.8}
        self.site.endings.pop(name, None)
        self.site.send(name, *(shape := self.random.choice(SHAPES)), **self.terms[name])
        return name, shape, self.terms[name]

    def edit(self):
        name, waits_on = self.any_job(), self.random.choice(["", "it is suspended"])
        self.take_pods(name, range(36 if waits_on else 0))
        self.site.edit(name, waits_on=waits_on, priority=self.random.randrange(3), wanted_ranks=frozenset())
        return name, waits_on

    def scale(self):
        name = self.any_job()
        nodes = self.site.steering[name].slice_nodes * self.random.choice([1, 2])
        self.take_pods(name, range(nodes, 36))
        self.site.edit(name, nodes=nodes, gpus=4 * nodes, wanted_ranks=frozenset(range(nodes)))
        return name, nodes

    def lose_a_pod(self):
        name = self.any_job()
        self.take_pods(name, [0])
        self.site.edit(name, wanted_ranks=frozenset({0}))
        return name

    def end(self):
        self.site.end(name := self.any_job(), self.random.choice([None, Outcome.SUCCEEDED]))
        return name

    def let_go(self):
        del self.site.steering[name := self.any_job()]
        self.site.jobs[name] = replace(self.site.jobs[name], seats=())
        self.site.settle()
        return name

    def refuse(self):
        self.site.refusing ^= {name for name in sorted(self.site.steering) if self.random.random() < 0.6}
        return self.site.refusing

    def fail(self):
        if (name := self.random.choice(self.site.nodes).name) not in self.failed:
            self.failed.append(name)
            self.site.cluster.fail(name)
        return name

    def repair(self):
        if self.failed:
            self.site.cluster.repair(self.failed.pop(0))

    def wait(self):
        self.site.cluster.wait(COOLDOWN_S)

    def check(self):
        state = load().state
        invariants.check(state)
        held = {
            (job.id, rank, seat.node.id) for job in state.jobs.values() for rank, seat in job.seats.items()
        }
        launched = Launch.objects.filter(gone_at=None).values_list("attempt__job", "rank", "node")
        assert sorted(launched) == sorted(held), "at rest, each claim has one launch and each launch a claim"
        assert not state.expecting, "at rest, nobody waits for a handover"
        steered = Job.objects.unfinished().filter(origin="steered").values_list("external_id", flat=True)
        assert set(steered) == self.site.steering.keys()
        for name, cause in self.site.stopped:
            terms = self.terms[name]
            allowed = {"fault": True, "move": terms["movable"], "preemption": terms["preemptible"]}
            assert cause == "ended" or (terms["can_stop"] and allowed[cause]), f"{name} was harmed"
        self.site.stopped.clear()


@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 12), *(pytest.param(seed, 40, marks=pytest.mark.slow) for seed in range(1, 4))]
)
def test_no_claim_leaks_and_no_job_is_stopped_without_leave(site, seed, steps, monkeypatch):
    check_every_refresh(monkeypatch)
    storm = Storm(site, seed)
    for _ in range(steps):
        storm.step()
        storm.check()
    for name in list(site.jobs):
        site.jobs.pop(name)
        site.steering.pop(name, None)
    site.settle()
    assert (Claim.objects.count(), Job.objects.unfinished().count()) == (0, 0)
    assert not Plan.objects.filter(state=PlanState.RUNNING).exists()
