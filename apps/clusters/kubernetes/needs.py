"""What a pod needs of a node, by kube-scheduler's own rules, and the nodes that have it."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from apps.clusters.kubernetes.objects import KubeNode, Object, Taint, requested, resources_named
from apps.clusters.kubernetes.plugin import is_gpu_resource
from apps.clusters.kubernetes.taints import holding_taints
from apps.clusters.view import NodeView

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...]
    is_on_name: bool = False
    """It is one of `matchFields`, where only the node's name may stand."""

    def is_met_by(self, node: KubeNode) -> bool:
        value = node.name if self.is_on_name else node.labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if len(self.values) != 1 or not all(_INTEGER.fullmatch(it) for it in (value or "", *self.values)):
            return False
        excess = int(value or 0) - int(self.values[0])
        return excess > 0 if self.operator == "Gt" else excess < 0


class Toleration(NamedTuple):
    key: str
    operator: str
    value: str
    effect: str

    def covers(self, taint: Taint) -> bool:
        is_about_it = self.key in ("", taint.key) and self.effect in ("", taint.effect)
        return is_about_it and (self.operator == "Exists" or self.value == taint.value)


class Needs(NamedTuple):
    selector: tuple[tuple[str, str], ...] = ()
    terms: tuple[tuple[Requirement, ...], ...] = ()
    """Its required node affinity, of which one term must be met."""
    tolerations: tuple[Toleration, ...] = ()
    requests: tuple[tuple[str, float], ...] = ()
    """What it requests of each resource other than GPUs."""
    gpus: int = 0
    gpu_resources: tuple[str, ...] = ()
    """What it asks of the device plugin. Empty if its GPUs come by a claim."""
    claimed_nodes: tuple[str, ...] = ()
    """Where its claims are already allocated."""


def affinity_terms(spec: Object) -> tuple[Object, ...]:
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}
    return tuple(required.get("nodeSelectorTerms") or ())


def needs_of(spec: Object, *, is_pinned: bool) -> Needs:
    """Return what a pod's owner asked for. Our pin is left out, or the job could never leave its nodes."""
    terms = tuple(tuple(_requirements(term)) for term in affinity_terms(spec))
    if is_pinned:
        terms = tuple(term[:-1] if term and term[-1].is_on_name else term for term in terms)
    names = sorted(resources_named(spec))
    return Needs(
        selector=tuple(sorted((spec.get("nodeSelector") or {}).items())),
        terms=() if is_pinned and not any(terms) else terms,
        tolerations=tuple(
            Toleration(*(str(it.get(key) or "") for key in Toleration._fields))
            for it in spec.get("tolerations") or ()
        ),
        requests=tuple((name, requested(spec, name)) for name in names if not is_gpu_resource(name)),
        gpu_resources=tuple(name for name in names if is_gpu_resource(name) and requested(spec, name)),
    )


class Match(NamedTuple):
    names: frozenset[str] | None
    """None if it rules out no node that is open to us."""
    lacking: str = ""
    """What ruled out the last nodes, if none is left."""


class Matcher:
    """Finds the nodes that meet a pod's needs, once for all the pods that ask alike."""

    def __init__(
        self,
        nodes: Collection[KubeNode],
        views: Collection[NodeView],
        with_devices: Collection[str],
        pool: str,
        sites: Collection[Taint],
    ) -> None:
        """`with_devices` names the nodes that offer GPUs through DRA."""
        self._gpus = {view.name: view.gpus for view in views}
        self._open = {view.name for view in views if not view.blocked_by}
        self._nodes, self._with_devices = [node for node in nodes if node.name in self._gpus], with_devices
        self._pool, self._sites = pool, sites
        self._found: dict[Needs, Match] = {}

    def match(self, needs: Needs) -> Match:
        if needs not in self._found:
            self._found[needs] = self._filter(needs)
        return self._found[needs]

    def _filter(self, needs: Needs) -> Match:
        nodes = self._nodes
        for what, test in self._tests(needs):
            if not (nodes := list(filter(test, nodes))):
                return Match(frozenset(), what)
        names = frozenset(node.name for node in nodes)
        return Match(None if self._open and self._open <= names else names)

    def _tests(self, needs: Needs) -> Iterator[tuple[str, Callable[[KubeNode], bool]]]:
        yield "request for GPUs", lambda node: self._has_gpus(node, needs)
        if needs.selector:
            yield "nodeSelector", lambda node: all(node.labels.get(k) == v for k, v in needs.selector)
        if needs.terms:
            terms = [term for term in needs.terms if term]  # An empty term matches nothing.
            yield "node affinity", lambda node: any(all(it.is_met_by(node) for it in term) for term in terms)
        for name, amount in needs.requests:
            yield f"request for {name}", _offers(name, amount)
        if needs.claimed_nodes:
            yield "allocated claim", lambda node: needs.claimed_nodes == (node.name,)
        yield "tolerations", lambda node: not node.taints or self._is_tolerated(node, needs)

    def _has_gpus(self, node: KubeNode, needs: Needs) -> bool:
        if self._gpus[node.name] < needs.gpus:
            return False
        if needs.gpu_resources and node.plugin.is_registered:
            return needs.gpu_resources == (node.plugin.resource,)
        return node.name in self._with_devices  # DRA can serve a request for the resource too.

    def _is_tolerated(self, node: KubeNode, needs: Needs) -> bool:
        taints = holding_taints(node, self._pool, self._sites)
        return all(any(it.covers(taint) for it in needs.tolerations) for taint in taints)


def _offers(resource: str, amount: float) -> Callable[[KubeNode], bool]:
    return lambda node: round(amount, 3) <= round(node.allocatable.get(resource, 0), 3)


def _requirements(term: Object) -> Iterator[Requirement]:
    for part in "matchExpressions", "matchFields":
        for it in term.get(part) or ():
            yield Requirement(it["key"], it["operator"], tuple(it.get("values") or ()), part == "matchFields")
