"""Which taints hold a node, and which only keep ordinary pods off the site's GPUs."""

import re
from collections import Counter
from collections.abc import Collection

from apps.clusters.kubernetes.objects import KubeNode, Taint
from apps.clusters.kubernetes.plugin import GPU

# Clouds put these on every GPU node, or every arm64 node. Our pods tolerate them.
TOLERATED_TAINTS = (GPU, "kubernetes.io/arch")
_ECHO_A_FIELD = {f"node.kubernetes.io/{key}" for key in ("unschedulable", "not-ready", "unreachable")}
# Kubernetes and its autoscalers set these to say that a node is unwell or about to go.
_NEVER_THE_SITES = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
    "cloud.google.com/impending-node-termination",
)
_SAYS_KEEP_OFF = re.compile(
    r"maint(?!ain)|drain|cordon|upgrad|reboot|repair|quarantin|decommission|unhealthy|outage|not-?ready",
    re.IGNORECASE,
)


def site_taints(nodes: Collection[KubeNode], rack_label: str) -> frozenset[Taint]:
    """Return the taints that every node in a rack has. A lone node cannot show that one is the site's."""
    sizes = Counter(node.rack_labels.get(rack_label) for node in nodes)
    fleet = [node for node in nodes if (rack := node.rack_labels.get(rack_label)) and sizes[rack] > 1]
    shared = set(fleet[0].taints).intersection(*(node.taints for node in fleet)) if fleet else ()
    return frozenset(taint for taint in shared if not _stops_work(taint))


def holding_keys(node: KubeNode, pool: str, sites: Collection[Taint]) -> list[str]:
    return sorted({taint.key for taint in holding_taints(node, pool, sites)})


def holding_taints(node: KubeNode, pool: str, sites: Collection[Taint]) -> list[Taint]:
    """Return the taints that keep a pod off the node, even once it has the tolerations that we add."""
    harmless = (pool, *TOLERATED_TAINTS, *_ECHO_A_FIELD)
    binding = (it for it in node.taints if it.effect != "PreferNoSchedule")
    return [it for it in binding if it.key not in harmless and it not in sites]


def _stops_work(taint: Taint) -> bool:
    """Return whether a taint is meant for GPU jobs too, even if every node has it."""
    return (
        taint.effect == "NoExecute"
        or taint.key.startswith(_NEVER_THE_SITES)
        or bool(_SAYS_KEEP_OFF.search(f"{taint.key}={taint.value}"))
    )
