"""The pods that opted in to steering, and the templates of those that may, with all that steering reads."""

from dataclasses import dataclass, fields

from apps.clusters.kubernetes.marks import KUEUE, marks_of
from apps.clusters.kubernetes.needs import Needs, affinity_terms, needs_of
from apps.clusters.kubernetes.objects import KubePod, Object, condition_of, read_pod
from apps.clusters.kubernetes.options import Options, options_of
from apps.clusters.kubernetes.steered import GATE, LAUNCH_ID, RANK, SteeredPod

_KUEUES_MARKS = tuple(f"{KUEUE}/{name}" for name in ("queue-name", "workload", "podset", "managed"))


@dataclass(frozen=True, slots=True)
class Candidate(KubePod):
    state: SteeredPod
    """What the steerer needs of the pod. Its rank is not set yet, as that depends on the other pods."""
    needs: Needs
    options: Options
    shuns_its_peers: bool
    """It cannot share a node with a pod like itself."""
    is_under_kueue: bool


def read_steerable_pod(pod: Object) -> KubePod | None:
    """Read a pod in manage mode: as a `Candidate` if it has our gate or we pinned it."""
    if GATE in _gates(pod) or _pinned_launch(pod) is not None:
        return read_candidate(pod)
    return read_pod(pod, manages=True)


def read_candidate(pod: Object) -> Candidate | None:
    if not (plain := read_pod(pod, manages=True, even_without_gpus=GATE in _gates(pod))):
        return None
    spec, state = pod.get("spec") or {}, _state(pod, plain)
    return Candidate(
        **{field.name: getattr(plain, field.name) for field in fields(plain)},
        state=state,
        needs=needs_of(spec, is_pinned=state.pinned_launch is not None),
        options=options_of(pod),
        shuns_its_peers=_shuns_its_peers(spec),
        is_under_kueue=is_under_kueue(pod["metadata"]),
    )


def is_under_kueue(metadata: Object) -> bool:
    return not marks_of(metadata).keys().isdisjoint(_KUEUES_MARKS)


def _state(pod: Object, plain: KubePod) -> SteeredPod:
    metadata, spec, status = pod["metadata"], pod.get("spec") or {}, pod.get("status") or {}
    scheduled, launch = condition_of(status, "PodScheduled"), _pinned_launch(pod)
    is_refused = scheduled.get("status") == "False" and scheduled.get("reason") != "SchedulingGated"
    return SteeredPod(
        namespace=plain.namespace,
        name=plain.name,
        uid=metadata.get("uid", ""),
        resource_version=metadata.get("resourceVersion", ""),
        rank_mark="" if launch is None else metadata["annotations"].get(RANK, ""),
        node=plain.node,
        pinned_launch=launch,
        is_terminating=bool(metadata.get("deletionTimestamp")),
        is_running=status.get("phase") == "Running",
        why_unbound=(scheduled.get("message") or scheduled.get("reason") or "") if is_refused else "",
        gates=_gates(pod),
        affinity_terms=affinity_terms(spec),
        tolerations=tuple(spec.get("tolerations") or ()),
    )


def _gates(pod: Object) -> tuple[str, ...]:
    return tuple(gate["name"] for gate in (pod.get("spec") or {}).get("schedulingGates") or ())


def _pinned_launch(pod: Object) -> int | None:
    """Return the launch that we pinned it to. A gated pod has none, even if copied from one that had."""
    mark = (pod["metadata"].get("annotations") or {}).get(LAUNCH_ID, "")
    return int(mark) if mark.isdecimal() and len(mark) < 20 and GATE not in _gates(pod) else None


def _shuns_its_peers(spec: Object) -> bool:
    shunning = (spec.get("affinity") or {}).get("podAntiAffinity") or {}
    terms = shunning.get("requiredDuringSchedulingIgnoredDuringExecution") or ()
    ports = (port for container in spec.get("containers") or () for port in container.get("ports") or ())
    return any(term.get("topologyKey") == "kubernetes.io/hostname" for term in terms) or any(
        port.get("hostPort") or spec.get("hostNetwork") for port in ports
    )
