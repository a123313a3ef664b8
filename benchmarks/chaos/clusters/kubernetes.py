"""Indexed Jobs on a real control plane, under the admission policy and RBAC that we ship."""

import itertools
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.chaos.clusters.cluster import RACK_NODES, RACKS, Order
from benchmarks.chaos.clusters.evidence import Journal, Record, Stay
from tests.clusters.kube_lab import NAMESPACE, PODS, Away
from tests.clusters.kube_owner import JOBS, indexed_job
from tests.clusters.kube_site import KubeSite, kube_site
from tests.servers import eventually

BACKOFF_LIMIT = 6
"""Kubernetes' default. A pod that dies with its node counts against it, with or without steering."""


class Kubernetes:
    def __init__(self, site: KubeSite, folder: Path) -> None:
        self._site, self._lab = site, site.lab
        self._numbers = itertools.count(1)
        self._tidied: set[str] = set()
        self.env = site.env
        self.journal = Journal(folder / "ranks")
        self.breakages = {
            f"{verb} {program}": partial(breakage, program)
            for verb, breakage in {"restart": self._killed, "freeze": self._frozen}.items()
            for program in ("kube-apiserver", "etcd")
        }

    def submit(self, order: Order) -> str | None:
        name = f"job-{next(self._numbers)}"
        job = indexed_job(name, order.nodes, {"movable": str(order.is_movable).lower()})
        job["spec"]["backoffLimit"] = BACKOFF_LIMIT
        rank = f"{NAMESPACE}/{name} $(JOB_COMPLETION_INDEX) $(NODE) {order.lasts_s:.1f}"
        job["spec"]["template"]["spec"]["containers"][0] |= {
            "command": f"{self.journal.command} {rank}".split(),
            "env": [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
            "resources": {"limits": {"nvidia.com/gpu": order.gpus_on_each}},
        }
        with suppress(Away):
            self._lab.call("POST", JOBS, job)
            return f"{NAMESPACE}/{name}"
        return None

    @contextmanager
    def dead(self, node: str) -> Iterator[None]:
        _when_answered(self._site.break_node, node)
        yield
        _when_answered(self._site.mend_node, node)

    def tidy(self) -> set[str]:
        """The stand-in kubelet lists every pod ten times a second, so those of finished Jobs are deleted."""
        records = self.records()
        ended = {name for name, record in records.items() if record.has_ended}
        for name in ended - self._tidied:
            _when_answered(self._lab.call, "DELETE", f"{PODS}?labelSelector=lab/run={name.split('/')[1]}")
        self._tidied = ended
        return records.keys() - ended

    def records(self) -> dict[str, Record]:
        return {f"{NAMESPACE}/{job['metadata']['name']}": _record(job) for job in self._items(JOBS)}

    def stays(self) -> list[Stay]:
        stays = []
        for pod, seen_s in list(self._site.kubelet.sightings.values()):
            if affinity := pod["spec"].get("affinity"):
                required = affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
                (node,) = required["nodeSelectorTerms"][0]["matchFields"][0]["values"]
                job, made = pod["metadata"]["labels"]["lab/run"], pod["metadata"]["creationTimestamp"]
                stays.append(Stay(f"{NAMESPACE}/{job}", node, _seconds(made), seen_s + 1))
        return stays

    def leftovers(self) -> list[str]:
        marks = {PODS: "schedulingGates", JOBS: "suspend", "/api/v1/nodes": "unschedulable"}
        return [
            f"{item['metadata']['name']} still has {mark}"
            for path, mark in marks.items()
            for item in self._items(path)
            if item["spec"].get(mark) or "rackconsole/suspended" in item["metadata"].get("annotations", ())
        ]

    def _items(self, path: str) -> list[Any]:
        return _when_answered(self._lab.items, path)

    @contextmanager
    def _killed(self, program: str) -> Iterator[None]:
        arguments = self._lab.kill(program)
        yield
        self._lab.start(program, *arguments)
        eventually(self._lab.is_ready)

    @contextmanager
    def _frozen(self, program: str) -> Iterator[None]:
        self._lab.processes[program].send_signal(signal.SIGSTOP)
        yield
        self._lab.processes[program].send_signal(signal.SIGCONT)
        eventually(self._lab.is_ready)


def _record(job: Any) -> Record:
    status = job["status"]
    conditions = {it["type"] for it in status.get("conditions", ()) if it["status"] == "True"}
    states = {"Complete": "completed", "Failed": "failed", "Suspended": "suspended"}
    return Record(
        ranks=job["spec"]["completions"],
        is_movable=job["spec"]["template"]["metadata"]["annotations"]["rackconsole/movable"] == "true",
        state=next((state for condition, state in states.items() if condition in conditions), "active"),
        completed_s=(_seconds(status["completionTime"]),) if "completionTime" in status else (),
        failed_pods=status.get("failed", 0),
    )


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def _when_answered(call: Any, *arguments: object) -> Any:
    give_up_s = time.monotonic() + 120
    while time.monotonic() < give_up_s:
        with suppress(Away):
            return call(*arguments)
        time.sleep(0.5)
    return call(*arguments)


@contextmanager
def running(folder: Path) -> Iterator[Kubernetes]:
    racks = [f"r{number}" for number in range(1, RACKS + 1)]
    domains = {f"{rack}n{tray}": f"{rack}.1" for rack in racks for tray in range(1, RACK_NODES + 1)}
    with kube_site(folder, domains, "steer") as site:
        site.lab.steer_namespace(NAMESPACE)
        yield Kubernetes(site, folder)
