"""Finds the workloads that have opted in to steering, survey after survey."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from apps.clusters.kubernetes.batch import BatchJob
from apps.clusters.kubernetes.candidates import Candidate
from apps.clusters.kubernetes.controllers import Controller, PodSet, SteerableJob
from apps.clusters.kubernetes.gpus import Census
from apps.clusters.kubernetes.jobs import gang_in, uid_of
from apps.clusters.kubernetes.objects import KubePod, Pod, Taint
from apps.clusters.kubernetes.steered import ALONE, Steered, SteeredWorkload, TopOwner
from apps.clusters.kubernetes.terms import Reading, Site
from apps.clusters.kubernetes.workloads import Coupling
from apps.clusters.view import Ending


class Declared(NamedTuple):
    owners: tuple[Controller, ...] = ()
    """The one that declares the pods, and its parent if we read that too."""
    sets: Sequence[PodSet] = ()


class SteeringReader:
    """Remembers what was steered, as a workload that is between pods shows nothing of its opting in."""

    def __init__(self) -> None:
        self.latest = Steered()
        self.controllers: Collection[Controller] = ()
        """The owners other than batch Jobs. Set it before each reading."""
        self.known: Mapping[str, Collection[int]] = {}
        """The uids that the console still steers, with their launches' ids. It outlasts a restart."""
        self.endings: Mapping[str, Ending] = {}
        """How each workload ended, by uid, where an owner other than a batch Job says so."""
        self._pod_by_pod: set[str] = set()

    def read(
        self,
        pods: Collection[KubePod],
        jobs: Collection[BatchJob],
        census: Census,
        site: Site,
        site_taints: frozenset[Taint],
    ) -> tuple[list[KubePod], list[BatchJob]]:
        """Update `latest`. Returns the GPU pods and Jobs, regrouped to make one job of each workload."""
        groups: defaultdict[str, list[KubePod]] = defaultdict(list)
        unseen, to_release = _without_known_gpus(pods, census)
        for pod in (*census.pods, *unseen):
            if pod.gang:
                groups[uid_of(pod)].append(pod)
        before = {*self.latest.workloads, *self.known}
        # No claim covers a pod whose launch is unknown, as after a restore. So it is someone else's.
        ours = {None, *(launch_id for ids in self.known.values() for launch_id in ids)}
        controllers = [*self.controllers, *(it.controller for it in jobs if isinstance(it, SteerableJob))]
        declared = _declared(controllers, known={*groups, *before, *(uid_of(job.pod) for job in jobs)})

        listed: list[KubePod] = []
        readings, pod_by_pod = [], set()
        for uid in groups.keys() | declared.keys():
            group, (owners, sets) = groups.get(uid, []), declared.get(uid, Declared())
            opted = [it for it in group if isinstance(it, Candidate) and it.state.pinned_launch in ours]
            opted.sort(key=lambda it: it.name)
            opted_names = {pod.name for pod in opted}
            strays = [it for it in group if it.name not in opted_names]
            live_strays = sum(not gang_in(pod).is_deleted for pod in strays)
            if not opted and (live_strays or not self._awaits_pods(uid, owners, sets, before)):
                listed += group
                continue
            whole = Reading(uid, site, opted, _with_gpus(sets, census), owners, live_strays)
            gang, alone = _split(whole) if opted or whole.sets else (None, [])
            readings += [*alone, *filter(None, [gang])]
            listed += [pod for reading in alone for pod in reading.pods]
            if gang:  # Its pods that did not opt in are another job, which holds their GPUs.
                listed += [*gang.pods, *(_as(pod, uid=f"{uid}/unsteered") for pod in strays)]
            else:
                listed += strays
                pod_by_pod |= set() if strays or any(it.is_suspended for it in owners) else {uid}

        self._pod_by_pod = pod_by_pod
        self.endings = {
            uid: ending
            for uid, (owners, _) in declared.items()
            if owners and owners[0].owner.kind != "Job" and (ending := owners[0].ending or owners[-1].ending)
        }
        self.latest = Steered(
            workloads={reading.uid: self._workload(reading) for reading in readings},
            to_release=tuple(pod.state for pod in to_release),
            suspended_by_us=_suspended_by_us(controllers, declared),
            site_taints=site_taints,
        )
        live_jobs = [job for job in jobs if not job.ending and uid_of(job.pod) not in pod_by_pod]
        with_jobs = {uid_of(job.pod) for job in live_jobs}
        podless = [it for it in readings if not it.pods and it.uid not in with_jobs]
        return listed, [*live_jobs, *(_as_job(it.uid, each) for it in podless for each in it.sets)]

    def _awaits_pods(
        self, uid: str, owners: Sequence[Controller], sets: Sequence[PodSet], before: Collection[str]
    ) -> bool:
        if not owners or any(owner.ending for owner in owners):
            return False
        is_known = uid in before or uid in self._pod_by_pod or owners[-1].has_our_mark
        return is_known or any(each.pod.state.is_gated for each in sets)

    def _workload(self, reading: Reading) -> SteeredWorkload:
        last = self.latest.workloads.get(reading.uid)
        return reading.workload(last.steering.priority if last else 0)


def _without_known_gpus(pods: Iterable[KubePod], census: Census) -> tuple[list[Candidate], list[Candidate]]:
    """Return the gated pods whose claims we cannot see yet, and those that need no place from us."""
    counted = {(pod.namespace, pod.name) for pod in census.pods if pod.gang and not pod.is_daemon}
    unseen: list[Candidate] = []
    needless: list[Candidate] = []
    for pod in pods:
        if isinstance(pod, Candidate) and pod.state.is_gated and (pod.namespace, pod.name) not in counted:
            is_seen = all(census.dra.claim_named(pod.namespace, named) for named in pod.claims)
            (needless if is_seen or pod.is_daemon else unseen).append(pod)
    return unseen, needless


def _declared(controllers: Collection[Controller], known: Collection[str]) -> dict[str, Declared]:
    """Return what is declared of each workload, by its uid."""
    by_uid = {it.owner.uid: it for it in controllers}
    found: defaultdict[str, dict[str, list[PodSet]]] = defaultdict(dict)
    for controller in controllers:
        for each in controller.sets:
            member = gang_in(each.pod).member
            if member.kind in (controller.owner.kind, "PodGroup"):  # Not a JobSet's Job, for one.
                by_name = f"{member.kind}/{each.pod.namespace}/{member.name}"
                # An older JobSet does not put its uid on its pods.
                uid = by_name if member.kind == "JobSet" and by_name in known else uid_of(each.pod)
                found[uid].setdefault(controller.owner.uid, []).append(each)
    declared = {}
    for uid, sets_by_owner in found.items():
        (owner_uid, sets), *others = sets_by_owner.items()
        member, controller = gang_in(sets[0].pod).member, by_uid[owner_uid]
        is_a_part = member.kind == "PodGroup" and member.size > sum(each.size for each in sets)
        if not (others or is_a_part):  # Where a pod group has several owners, none speaks for it.
            parent = by_uid.get(controller.parent.uid)
            declared[uid] = Declared((controller, parent) if parent else (controller,), sets)
    return declared


def _with_gpus(sets: Iterable[PodSet], census: Census) -> list[PodSet]:
    counted = (each._replace(pod=census.as_it_would_ask(each.pod)) for each in sets)
    return [each for each in counted if each.pod.gpus]


def _split(whole: Reading) -> tuple[Reading | None, list[Reading]]:
    """Return a workload's gang, if any, and its pods that are placed alone. Pinned pods stay as they are."""
    pods = [pod for pod in whole.pods if not pod.is_daemon]
    ranked = [pod for pod in pods if pod.state.rank_mark not in ("", ALONE)]
    placed_alone = sum(pod.state.rank_mark == ALONE and not pod.state.is_terminating for pod in pods)
    # Pods that were placed alone stand outside the gang, as do those that never opted in.
    is_a_gang = replace(whole, strays=0 if ranked else whole.strays + placed_alone).is_a_gang()
    members, alone = [], []
    for pod in pods:
        if pod.state.rank_mark == ALONE or not (is_a_gang or pod.state.rank_mark):
            single = _as(pod, uid=pod.state.uid, name=pod.name, coupling=Coupling.INDEPENDENT, index=None)
            alone.append(Reading(pod.state.uid, whole.site, [single], is_alone=True))
        else:
            members.append(pod)
    has_gang = members or (is_a_gang and not whole.pods)
    return replace(whole, pods=members, strays=whole.strays + placed_alone) if has_gang else None, alone


def _suspended_by_us(
    controllers: Iterable[Controller], declared: Mapping[str, Declared]
) -> dict[str, TopOwner]:
    uids = {owners[-1].owner.uid: uid for uid, (owners, _) in declared.items()}
    return {uids.get(it.owner.uid, it.owner.uid): it.owner for it in controllers if it.has_our_mark}


def _as_job(uid: str, each: PodSet) -> BatchJob:
    """Return a stand-in that keeps a workload listed while it has no pods."""
    pod = each.pod if uid_of(each.pod) == uid else _as(each.pod, uid="")
    return BatchJob(_as(pod, index=None), each.size, each.is_a_queue, 0, False, False, None)


def _as(pod: Pod, **changes: Any) -> Pod:
    """Return the pod with these fields of its `Member` changed."""
    gang = gang_in(pod)
    return replace(pod, gang=replace(gang, member=replace(gang.member, **changes)))
