"""One scenario, through the simulator's engine and through the real services, loops and database."""

from dataclasses import replace

import pytest
from django.db.models import F
from django.utils import timezone

from apps.control.reconciler import sync
from apps.fleet import services as fleet
from apps.fleet.models import Node
from apps.formats.job.spec import JobSpec
from apps.jobs import services as jobs
from apps.jobs.models import Job, Launch
from apps.simulator.generate import Kind, generate
from apps.simulator.scenario import Ending, Fault
from apps.simulator.schedulers import Rackconsole
from apps.simulator.world import Order, simulate
from tests.cluster import ACTOR


class LiveLoops:
    def __init__(self, cluster, scenario):
        cluster.racks(*scenario.rack_sizes)
        cluster.policy(short_grace_s=scenario.save_s, restart_s=scenario.startup_s)
        cluster.backend.lingering = lambda launch: True
        self.cluster, self.save_s, self.now_s = cluster, scenario.save_s, 0
        self.nodes = list(Node.objects.all())
        self.job_ids, self.begun, self.stopped = [], set(), set()

    def advance(self, now_s):
        self.cluster.clock.shift(now_s - self.now_s)
        self.now_s = now_s

    def submit(self, request):
        flags = {"movable": request.movable, "preemptible": request.preemptible, "grace_s": self.save_s}
        spec = JobSpec(
            nodes=request.nodes, slice_nodes=request.slice_nodes, time_limit_s=request.expected_s, **flags
        )
        self.job_ids.append(jobs.submit(spec, ACTOR).id)

    def run_ended(self, job, ending, expected_s):
        row = Job.objects.filter(id=self.job_ids[job])
        ran_s = (timezone.now() - row.get().attempts.last().started_at).total_seconds()
        row.update(time_limit_s=F("ran_s") + ran_s + expected_s)
        for launch in Launch.objects.filter(attempt__job__in=row, gone_at=None):
            self.cluster.backend.end(
                launch.id, None if ending is Ending.FAILED else 0, ending is Ending.STOPPED
            )

    def set_node(self, node, *, is_up):
        (fleet.repair if is_up else fleet.fail)(self.nodes[node], ACTOR)

    def decide(self):
        sync.run()
        self.cluster.settle()
        live = {}
        for launch in Launch.objects.filter(gone_at=None).select_related("attempt").order_by("rank"):
            live.setdefault(launch.attempt, []).append(launch.node_id - self.nodes[0].id)
        for attempt, nodes in live.items():
            number = self.job_ids.index(attempt.job_id)
            if attempt not in self.begun:
                self.begun.add(attempt)
                yield Order(number, tuple(nodes))
            if attempt.cause and attempt not in self.stopped:
                self.stopped.add(attempt)
                yield Order(number, ())


@pytest.mark.slow
def test_the_live_loops_and_the_simulator_make_the_same_decisions(cluster):
    scenario = generate(Kind.MIXED, racks=4, days=1, load=1.3, seed=3)
    scenario = replace(
        scenario,
        jobs=tuple(replace(job, preemptible=index % 7 == 0) for index, job in enumerate(scenario.jobs)),
        faults=tuple(Fault(node, 20_000 + 800 * node, 45_000 + 800 * node) for node in range(0, 72, 11)),
    )
    simulated = simulate(scenario, Rackconsole(scenario))
    kinds = {(run.ending, run.job.preemptible) for run in simulated}
    assert {(Ending.FAILED, False), (Ending.STOPPED, False), (Ending.STOPPED, True)} <= kinds
    assert simulate(scenario, LiveLoops(cluster, scenario)) == simulated
