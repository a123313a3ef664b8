"""How many whole GPUs each node has and each pod uses, by the device plugin and by DRA, counted once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil

from apps.clusters.kubernetes.dra import CLAIMS, SLICES, Dra, DraObjects, whole_gpus
from apps.clusters.kubernetes.objects import KubeNode, KubePod, Pod
from apps.clusters.kubernetes.plugin import PARTITIONED, PluginGpus
from apps.words import count, listing


@dataclass(frozen=True, slots=True)
class NodeGpus:
    installed: int
    gpu_type: str
    obstacle: str
    """Why they cannot all be had, if they cannot."""
    doubt: str
    """Why we cannot tell which are free, if we cannot."""


class Census:
    """The GPUs of each node by its name, and the pods with their true use of them."""

    def __init__(self, nodes: Collection[KubeNode], pods: Iterable[KubePod], objects: DraObjects) -> None:
        self.dra = Dra(objects)
        self._claims_in_use: set[tuple[str, str]] = set()
        self._unread: defaultdict[str, list[str]] = defaultdict(list)
        self._without_slices: list[str] = []
        self.pods: list[KubePod] = []
        users: defaultdict[str, list[KubePod]] = defaultdict(list)
        for pod in pods:
            (users[pod.node] if pod.units or pod.claims else self.pods).append(pod)
        plugins = {node.name: node.plugin for node in nodes}
        self._count_pending(users.pop("", []), plugins.values())
        used = {
            name: self._count_bound(group, plugins.get(name, PluginGpus())) for name, group in users.items()
        }
        idle_claims = self._claims_without_pods()
        self.nodes = {
            node.name: self._node(node, used.get(node.name, 0), idle_claims.get(node.name, []))
            for node in nodes
        }

    def warnings(self) -> list[str]:
        gaps = []
        doubted = [name for name in self._unread if name in self.nodes and self.nodes[name].doubt]
        if pods := sum(len(self._unread[name]) for name in doubted):
            wanted = f"the {CLAIMS} of {count(pods, 'pod')}"
            gaps.append(f"The GPUs of {count(len(doubted), 'node')} are unknown, for want of {wanted}.")
        if waiting := self._unread.get(""):
            gaps.append(f"What {count(len(waiting), 'pending pod')} would claim is unknown.")
        if bare := self._without_slices:
            gaps.append(f"The GPUs of {count(len(bare), 'node')} are unknown, for want of {SLICES}.")
        return [" ".join([*gaps, self.dra.objects.remedy]).strip()] if gaps else []

    def as_it_would_ask(self, template: Pod) -> Pod:
        """Return a pod that does not exist yet, with what it would claim as far as that is known."""
        claims = (self.dra.claim_named(template.namespace, named) for named in template.claims)
        claimed = ceil(sum(self.dra.gpus_asked(claim) or 0 for claim in claims if claim))
        return self._with_channel(replace(template, gpus=claimed) if claimed > template.gpus else template)

    def _count_pending(self, pods: Iterable[KubePod], plugins: Collection[PluginGpus]) -> None:
        """Count each pod's GPUs. One that asks for more than any node has must be asking for replicas."""
        most = max((plugin.installed for plugin in plugins), default=0)
        most_shared = max(plugins, key=lambda plugin: plugin.replicas, default=PluginGpus())
        for pod in pods:
            plugin = most_shared if sum(amount for _, amount in pod.units) > most else PluginGpus()
            gpus = max(plugin.gpus_in(pod.units), self._claimed(pod, set()))
            self._add(pod, ceil(gpus), uses_gpus=bool(gpus))

    def _count_bound(self, pods: Sequence[KubePod], plugin: PluginGpus) -> int:
        """Count one node's pods, and return their GPUs. A GPU that several share goes to the oldest."""
        total, taken = Fraction(), set[str]()
        for pod in sorted(pods, key=lambda pod: (pod.since_s, pod.namespace, pod.name)):
            self._claims_in_use.update((pod.namespace, named.claim) for named in pod.claims)
            before = ceil(total)
            total += (share := max(plugin.gpus_in(pod.units), self._claimed(pod, taken)))
            if plugin.obstacle == PARTITIONED:
                total = min(total, Fraction(plugin.installed))
            self._add(pod, ceil(total) - before, uses_gpus=bool(share) or self._has_devices(pod))
        return ceil(total)

    def _add(self, pod: KubePod, gpus: int, *, uses_gpus: bool) -> None:
        if uses_gpus:
            self.pods.append(self._with_channel(pod if gpus == pod.gpus else replace(pod, gpus=gpus)))
        elif pod.node and not pod.is_daemon:
            self.pods.append(replace(pod, gpus=0, gang=None))

    def _with_channel(self, pod: Pod) -> Pod:
        claims = (self.dra.claim_named(pod.namespace, named) for named in pod.claims)
        if pod.gang and any(claim and claim.is_a_channel for claim in claims):
            return replace(pod, gang=replace(pod.gang, in_compute_domain=True))
        return pod

    def _has_devices(self, pod: KubePod) -> bool:
        claims = (self.dra.claim_named(pod.namespace, named) for named in pod.claims)
        return any(claim and claim.allocated for claim in claims)

    def _claimed(self, pod: KubePod, taken: set[str]) -> Fraction:
        """Return the GPUs in a pod's claims, other than those already `taken`, to which they are added."""
        gpus, is_unread = Fraction(), False
        for named in pod.claims:
            claim = self.dra.claim_named(pod.namespace, named)
            if claim and claim.allocated is not None:
                given = {device.gpu for device in self.dra.devices_of(claim)}
                gpus += len(given - taken)
                taken |= given
            elif claim and (asked := self.dra.gpus_asked(claim)) is not None:
                gpus += asked
            else:
                is_unread = True
        # Beside GPUs from the device plugin, a claim is for something else, such as an NVLink channel.
        if is_unread and not pod.units and (pod.node or not gpus):
            self._unread[pod.node].append(f"{pod.namespace}/{pod.name}")
        return gpus

    def _claims_without_pods(self) -> Mapping[str, list[str]]:
        found = defaultdict(list)
        for key, claim in self.dra.objects.claims.items():
            if key not in self._claims_in_use and not claim.is_ours:
                for node in {device.node for device in self.dra.devices_of(claim)}:
                    found[node].append("/".join(key))
        return found

    def _node(self, node: KubeNode, used: int, idle_claims: list[str]) -> NodeGpus:
        plugin, devices = node.plugin, self.dra.devices_by_node.get(node.name, [])
        installed = max(plugin.installed, whole_gpus(devices))
        if plugin.obstacle == PARTITIONED:  # Slices name each partition's GPU, which beats an estimate.
            installed = whole_gpus(devices) or installed
        offered = max(plugin.offered, whole_gpus(it for it in devices if it.is_offered_whole))
        obstacle, doubt = plugin.obstacle, ""
        if idle_claims:
            obstacle = f"its GPUs are allocated to the claim {listing(sorted(idle_claims))}, with no pod here"
        elif offered < installed and not obstacle:
            shortfall = f"Kubernetes offers {offered} of its {count(installed, 'GPU')}"
            obstacle = PARTITIONED if any(it.is_partition for it in devices) else shortfall
        is_full = 0 < installed <= used
        if (installed or node.rack_labels) and not is_full:
            if node.name in self._unread:
                doubt = "a pod on it names a ResourceClaim that we cannot see"
            elif not (plugin.is_registered or devices or self.dra.objects.has_all_slices):
                doubt = "it has no device plugin, and we cannot see its ResourceSlices"
                self._without_slices.append(node.name)
        gpu_type = node.gpu_type or next((it.gpu_type for it in devices if it.gpu_type), "")
        return NodeGpus(installed, gpu_type, obstacle, doubt)
