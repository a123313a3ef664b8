"""Tells servers whose NVLink ends at their own case from the nodes of racks."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from apps.clusters.view import ClusterView, NodeView
from apps.engine.others import OtherJob
from apps.words import count, listing

_RACK_SCALE_TYPE = re.compile(r"\b(?:GB|VR)[0-9]{3}")


@dataclass(frozen=True, slots=True)
class Server:
    name: str
    gpu_type: str
    gpus: int


def is_rack_scale(gpu_type: str) -> bool:
    """Return whether the type is built for NVLink racks, as GB200 is."""
    return bool(_RACK_SCALE_TYPE.search(gpu_type))


def find_servers(
    nodes: Sequence[NodeView], rack_types: Collection[str] = (), known: Iterable[Server] = ()
) -> list[Server]:
    """Return the nodes that share a domain with no other, and are not of a kind that should.

    `rack_types` have formed racks before. A `known` server stays one while its type's label is missing.
    """
    sizes = Counter(node.domain for node in nodes if node.domain)
    racked = [node for node in nodes if sizes[node.domain or ""] > 1]
    types_in_racks = {*rack_types, *(node.gpu_type for node in racked)}
    most_gpus = max((node.gpus for node in racked), default=0)
    earlier_types = {server.name: server.gpu_type for server in known}

    def is_server(node: NodeView, gpu_type: str) -> bool:
        if gpu_type:
            return not is_rack_scale(gpu_type) and gpu_type not in types_in_racks
        return 0 < most_gpus < node.gpus

    alone = (node for node in nodes if sizes[node.domain or ""] <= 1)
    typed = ((node, node.gpu_type or earlier_types.get(node.name, "")) for node in alone)
    return [Server(node.name, gpu_type, node.gpus) for node, gpu_type in typed if is_server(node, gpu_type)]


def without_servers(view: ClusterView, servers: Collection[Server]) -> ClusterView:
    """Leave out the servers, the jobs that run only on them, and pending jobs that only they could run."""
    if not servers:
        return view
    names = {server.name for server in servers}
    nodes = tuple(node for node in view.nodes if node.name not in names)
    most_in_racks = max((node.gpus for node in nodes), default=0)
    most_in_servers = max(server.gpus for server in servers)

    def is_theirs(job: OtherJob) -> bool:
        if job.seats:
            return all(name in names for name, _ in job.seats)
        return most_in_racks * job.nodes < job.gpus <= most_in_servers * job.nodes

    jobs = tuple(job for job in view.jobs if not is_theirs(job))
    endings = {
        uid: replace(end, job=None) if end.job and is_theirs(end.job) else end
        for uid, end in view.endings.items()
    }
    return replace(view, nodes=nodes, jobs=jobs, endings=endings)


def in_words(servers: Iterable[Server]) -> list[str]:
    """Describe each kind, as in `2 H100 servers with 16 GPUs: h1 and h2`."""
    kinds: defaultdict[str, list[Server]] = defaultdict(list)
    for server in servers:
        kinds[server.gpu_type].append(server)
    return [
        f"{count(len(group), f'{gpu_type} server'.lstrip())} with "
        f"{count(sum(server.gpus for server in group), 'GPU')}: {listing([server.name for server in group])}"
        for gpu_type, group in sorted(kinds.items())
    ]
