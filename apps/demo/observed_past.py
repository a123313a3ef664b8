"""Plays the past week of `demo --observe`: the real surveys and health checks, with the clock set back.

There is a survey around each fault and repair, and one each day. The jobs between them are recorded from
their endings, as a real cluster's are after an outage of the console.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from random import Random
from types import SimpleNamespace
from typing import cast
from unittest.mock import patch

from django.utils import timezone

from apps import clock
from apps.backends.base import Cluster
from apps.control.decider.loading import load
from apps.control.reconciler.observing import observe_once
from apps.demo import ACTOR, faults, workload
from apps.demo.cluster import SimulatedCluster
from apps.engine import model as engine
from apps.engine.others import as_jobs, hardware_of
from apps.engine.state import State
from apps.fleet import services as fleet
from apps.fleet.models import Node
from apps.jobs import backend
from apps.jobs.models import Attempt
from apps.reports.ledger import Account, Ledger
from apps.reports.tiers import DAY_S, HOUR_S

MOST_FAULTS = 12


def play(racks: int, began_s: int, now_s: int) -> Ledger:
    """Record the week, and return its samples, which are not saved yet."""
    cluster = SimulatedCluster(racks, began_s, now_s)
    backend.stand_in = cast(Cluster, cluster)
    with _clock_at(began_s):
        observe_once()
    week = _Week(cluster, began_s, now_s)
    for time_s, happening in sorted(week.agenda(), key=lambda item: item[0]):
        with _clock_at(time_s):
            happening()
    observe_once()
    firsts = Attempt.objects.filter(number=1).values_list("job__nodes", "job__submitted_at", "started_at")
    for wait in firsts:
        week.ledger.add_wait(*wait)
    return week.ledger


@contextmanager
def _clock_at(time_s: int) -> Iterator[None]:
    """Stop Django's clock and ours. Models hold on to `timezone.now` itself, so what it reads is replaced."""
    with (
        patch.object(timezone, "datetime", SimpleNamespace(now=partial(datetime.fromtimestamp, time_s))),
        patch.object(clock, "time", SimpleNamespace(time=lambda: time_s, monotonic=lambda: time_s)),
    ):
        yield


class _Week:
    def __init__(self, cluster: SimulatedCluster, began_s: int, now_s: int) -> None:
        self.cluster, self.began_s, self.now_s = cluster, began_s, now_s
        self.first = load().state
        self.ledger = Ledger(began_s, now_s, self.first.slice_nodes)

    def agenda(self) -> Iterator[tuple[int, Callable[[], None]]]:
        random, racks = Random(1), len(self.first.racks)
        for time_s in range(self.began_s + DAY_S, self.now_s, DAY_S):
            yield time_s, observe_once
        for node in random.sample(list(Node.objects.order_by("name")), min(max(3, racks), MOST_FAULTS)):
            down_s = random.randrange(self.began_s + HOUR_S, self.now_s - 2 * HOUR_S)
            for_s = round(DAY_S * random.lognormvariate(0, 0.7))
            yield down_s, partial(self._fail, node, for_s)
            if down_s + for_s < self.now_s:
                yield down_s + for_s, partial(self._repair, node)
        for from_s, to_s in workload.sampled_periods(self.began_s, self.now_s, racks):
            yield to_s, partial(self._sample, from_s, to_s)

    def _fail(self, node: Node, for_s: int) -> None:
        observe_once()
        faults.report_an_error(node, ACTOR)
        self.cluster.take_down(node.name, for_s=for_s)
        observe_once()

    def _repair(self, node: Node) -> None:
        fleet.repair(node, ACTOR, faults.REPAIRED)
        observe_once()

    def _sample(self, from_s: int, to_s: int) -> None:
        """Count the cluster as it is. Surveying and loading it for each sample would take a minute."""
        view = self.cluster.view_at(to_s)
        down = {node.name for node in view.nodes if node.blocked_by}
        racks, nodes = [], {}
        for model in self.first.racks:
            racks.append(rack := engine.Rack(model.id, model.name, gpu_type=model.gpu_type))
            for node in model.nodes:
                health = engine.Health.FAILED if node.name in down else engine.Health.HEALTHY
                nodes[node.name] = engine.Node(node.id, node.name, rack, node.gpus, health)
        jobs = as_jobs(dict(enumerate(view.jobs)), nodes, hardware_of(racks), for_advice=False)
        accounts = [Account(job.about.team, job.about.user) for job in view.jobs]
        state = State(racks, jobs, policy=self.first.policy, now_s=to_s)
        self.ledger.add_state(state, lambda job: accounts[job.id], from_s, to_s)
