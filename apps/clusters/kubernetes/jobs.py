"""The jobs that a cluster's pods make up."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from apps.clusters.kubernetes.gangs import Gang
from apps.clusters.kubernetes.objects import KubePod
from apps.engine.others import OtherJob


def jobs_of(pods: Iterable[KubePod]) -> tuple[OtherJob, ...]:
    gangs: defaultdict[str, list[tuple[Gang, KubePod]]] = defaultdict(list)
    for pod in pods:
        if pod.gang:
            gangs[f"{pod.namespace}/{pod.gang.name}"].append((pod.gang, pod))
    return tuple(_job(name, members) for name, members in sorted(gangs.items()))


def _job(name: str, members: list[tuple[Gang, KubePod]]) -> OtherJob:
    """Return a gang's pods as a job. Once any is bound the job is running, at the size of what is bound."""
    # Shorter names first puts worker-2 before worker-10.
    members.sort(key=lambda member: (member[0].order, len(member[1].name), member[1].name))
    pods = [pod for _, pod in members if pod.node] or [pod for _, pod in members]
    seats: Counter[str] = Counter()
    for pod in pods:
        if pod.node:
            seats[pod.node] += pod.gpus
    nodes = len(seats) or len(pods)
    return OtherJob(
        name=name,
        owner=pods[0].namespace,
        nodes=nodes,
        gpus=sum(pod.gpus for pod in pods),
        slice_nodes=members[-1][0].slice_pods if nodes == len(pods) else None,
        seats=tuple(seats.items()),
        since_s=min(pod.since_s for pod in pods),
    )
