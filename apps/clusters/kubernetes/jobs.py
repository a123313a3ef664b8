"""The jobs that a cluster's pods and batch Jobs make up."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from math import gcd

from apps.clusters.kubernetes.batch import BatchJob
from apps.clusters.kubernetes.gangs import Gang
from apps.clusters.kubernetes.locality import Racks, locality_of
from apps.clusters.kubernetes.marks import KUEUE
from apps.clusters.kubernetes.objects import KubePod
from apps.clusters.kubernetes.workloads import Coupling, Member, ranks_of
from apps.clusters.view import NodeView
from apps.engine.others import About, OtherJob
from apps.engine.sizing import NVL72_GPUS_PER_NODE, NVL72_NODES, commonest
from apps.words import listing

HELD_BY_KUEUE = "Kueue has not admitted it"
_OWNERS_THAT_REPLACE_NO_POD = {"", "Node", "Workflow", "TaskRun"}


@dataclass(slots=True)
class Workload:
    uid: str
    namespace: str
    member: Member
    """What one of its pods says of it."""
    pods: list[KubePod] = field(default_factory=list)
    jobs: list[BatchJob] = field(default_factory=list)
    """Its batch Jobs that have not ended, if we may read them."""

    @property
    def size(self) -> int:
        """Return how many pods it says that it has, or 0 if nothing that we read says."""
        return self.member.size or sum(job.size for job in self.jobs)

    def ranked(self) -> list[tuple[int, KubePod]]:
        """Return its pods in rank order, or while it has none, those that its Jobs would make."""
        pods = self.pods or [job.pod for job in self.jobs for _ in range(job.size)]
        # Shorter names first puts worker-2 before worker-10.
        pods = sorted(pods, key=lambda pod: (len(pod.name), pod.name))
        ranks = ranks_of([gang_in(pod).member for pod in pods])
        return sorted(zip(ranks, pods, strict=True), key=lambda pair: pair[0])


def uid_of(pod: KubePod) -> str:
    """Return the uid of a GPU pod's workload, or the workload's full name if the pod has no uid for it."""
    member = gang_in(pod).member
    return member.uid or f"{member.kind}/{pod.namespace}/{member.name}"


def workloads_of(pods: Iterable[KubePod], jobs: Iterable[BatchJob] = ()) -> list[Workload]:
    found: dict[str, Workload] = {}

    def workload_of(pod: KubePod) -> Workload:
        if (uid := uid_of(pod)) not in found:
            found[uid] = Workload(uid, pod.namespace, gang_in(pod).member)
        return found[uid]

    for pod in pods:
        if pod.gang:
            workload_of(pod).pods.append(pod)
    for job in jobs:
        if not job.ending and (uid_of(job.pod) in found or (job.size and job.pod.gpus)):
            workload_of(job.pod).jobs.append(job)
    # A launcher whose owner is a Job does not know the uid that its workers carry.
    with_uid = {_full_name(each): each for each in found.values() if each.member.uid}
    for each in list(found.values()):
        if not each.member.uid and (whole := with_uid.get(_full_name(each))):
            whole.pods += found.pop(each.uid).pods
    return list(found.values())


def racks_of(nodes: Iterable[NodeView], rack_label: str) -> Racks:
    racked = [node for node in nodes if node.domain]
    return Racks(
        rack_label,
        max(Counter(node.domain for node in racked).values(), default=NVL72_NODES),
        commonest((node.gpus for node in racked), NVL72_GPUS_PER_NODE),
    )


def jobs_of(pods: Iterable[KubePod], jobs: Iterable[BatchJob], racks: Racks) -> tuple[OtherJob, ...]:
    named: dict[str, OtherJob] = {}
    for workload in sorted(workloads_of(pods, jobs), key=lambda each: (not each.pods, each.uid)):
        name = f"{workload.namespace}/{workload.member.name}"
        if name in named:  # One of another kind, or one that was deleted and is still stopping.
            name = f"{name} ({workload.uid})"
        named[name] = _job(name, workload, racks)
    return tuple(named[name] for name in sorted(named))


def _job(name: str, workload: Workload, racks: Racks) -> OtherJob:
    """Return a workload as a job. Once any pod is bound the job is running, at the size of what is bound."""
    everyone = [pod for _, pod in workload.ranked()]
    pods = [pod for pod in everyone if pod.node] or everyone
    seats: Counter[str] = Counter()
    for pod in pods:
        if pod.node:
            seats[pod.node] += pod.gpus
    nodes = len(seats) or racks.nodes_for([pod.gpus for pod in pods])
    slice_nodes, is_guessed = None, False
    together: tuple[tuple[str, ...], ...] = ()
    if nodes > 1:
        is_a_queue = any(job.is_a_queue for job in workload.jobs)
        gangs, gpus = [gang_in(pod) for pod in everyone], [pod.gpus for pod in everyone]
        is_one_model = any(gang_in(job.pod).member.coupling is Coupling.ONE_MODEL for job in workload.jobs)
        slices, is_guessed = locality_of(gangs, gpus, racks, is_a_queue=is_a_queue, is_one_model=is_one_model)
        if slices is not None:
            cut = [[everyone[position] for position in positions] for positions in slices]
            if seats:
                slice_nodes, together = _running_slices(cut, list(seats))
            else:
                slice_nodes = _dividing(nodes, [racks.nodes_for([pod.gpus for pod in part]) for part in cut])
    return OtherJob(
        name=name,
        owner=workload.namespace,
        nodes=nodes,
        gpus=sum(pod.gpus for pod in pods),
        slice_nodes=slice_nodes,
        seats=tuple(seats.items()),
        since_s=min(pod.since_s for pod in pods),
        together=together,
        about=_about(workload, everyone, is_running=bool(seats), is_guessed=is_guessed),
    )


def _running_slices(
    slices: Iterable[Sequence[KubePod]], nodes: Sequence[str]
) -> tuple[int, tuple[tuple[str, ...], ...]]:
    """Return the slice size, and each slice's nodes if that size alone does not say which they are."""
    # A pod that is stopping may already have its successor in another rack.
    staying = ([pod for pod in pods if not gang_in(pod).is_deleted] or pods for pods in slices)
    bound = (tuple(dict.fromkeys(pod.node for pod in pods if pod.node)) for pods in staying)
    together = tuple(dict.fromkeys(names for names in bound if len(names) > 1))
    size = _dividing(len(nodes), [len(names) for names in together])
    is_even = together == tuple(tuple(nodes[start : start + size]) for start in range(0, len(nodes), size))
    return size, () if is_even else together


def _dividing(nodes: int, sizes: Sequence[int]) -> int:
    """Return the largest slice that a job of these slices can be cut into. Nodes in none count as 1."""
    return gcd(nodes, *sizes) if sum(sizes) >= nodes else 1


def _about(workload: Workload, pods: Sequence[KubePod], *, is_running: bool, is_guessed: bool) -> About:
    member, gangs = workload.member, [gang_in(pod) for pod in pods]
    return About(
        uid=workload.uid,
        uid_may_be_reused=not member.uid,
        kind=member.kind,
        external_name=f"{workload.namespace}/{member.name}",
        title=member.name,
        team=workload.namespace,
        user=gangs[0].user,
        submitted_s=min(pod.created_s for pod in (*workload.pods, *(job.pod for job in workload.jobs))),
        restarts=_restarts(workload, gangs),
        waits_on="" if is_running else _waits_on(workload, gangs),
        awaits_pods=not workload.pods,
        can_requeue=all(gang.owner.kind not in _OWNERS_THAT_REPLACE_NO_POD for gang in gangs),
        locality_is_guessed=is_guessed,
        gpu_type=gangs[0].gpu_type,
    )


def _restarts(workload: Workload, gangs: Sequence[Gang]) -> int:
    """Return a JobSet's own count or, for a Job of one pod, how many of its pods have been replaced."""
    if (
        workload.member.kind == "Job"
        and workload.size == 1
        and workload.jobs
        and not workload.jobs[0].is_a_queue
    ):
        is_replaced = bool(workload.pods) and not all(gang.is_deleted for gang in gangs)
        return max(0, workload.jobs[0].failures - (not is_replaced))
    return max(gang.member.restarts for gang in gangs)


def _waits_on(workload: Workload, gangs: Sequence[Gang]) -> str:
    if suspended := [job for job in workload.jobs if job.is_suspended]:
        return HELD_BY_KUEUE if suspended[0].is_under_kueue else "it is suspended"
    if not workload.pods:
        return "its Job has no pods at the moment"
    return held_at({gate for gang in gangs for gate in gang.gates})


def held_at(gates: Collection[str]) -> str:
    if f"{KUEUE}/admission" in gates:
        return HELD_BY_KUEUE
    return f"its pods are held at the scheduling gate {listing(sorted(gates))}" if gates else ""


def _full_name(workload: Workload) -> tuple[str, str, str]:
    return workload.member.kind, workload.namespace, workload.member.name


def gang_in(pod: KubePod) -> Gang:
    assert pod.gang, "Only GPU pods are in workloads."
    return pod.gang
