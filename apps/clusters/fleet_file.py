"""Reads any fleet file: Kubernetes nodes here, and plain lists of racks through `apps.formats.fleet`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from apps.clusters.kubernetes.objects import RACK_LABELS
from apps.clusters.kubernetes.saved import read_objects
from apps.clusters.kubernetes.view import view_of
from apps.clusters.racks import traits_by_domain
from apps.clusters.servers import find_servers, in_words
from apps.clusters.view import NodeView
from apps.formats.errors import FormatError
from apps.formats.fleet.builder import MAX_NAME_CHARACTERS, MAX_NODES
from apps.formats.fleet.inventory import Inventory, NodeEntry, RackEntry
from apps.formats.fleet.reading import read_racks
from apps.formats.text import excerpt, limit_values, sample, text_of
from apps.formats.yaml_text import error_in
from apps.words import count, listing

MAX_FILE_BYTES = 128 * 2**20
MAX_VALUES = 5_000_000
MAX_OBJECTS = 2 * MAX_NODES
_KIND = re.compile(r"[A-Za-z][A-Za-z0-9-]*")
_KINDS_READ = ("node", "pod", "list", "nodelist", "podlist")
_KIND_KEY = re.compile(r'"kind"\s*+:|^[ \t-]*+(?:kind|apiVersion) *+:', re.MULTILINE)


def read_fleet(data: bytes, known_types: Mapping[str, str] | None = None) -> Inventory:
    """Return the racks and nodes of a file, in the order written. Raises `FormatError` for anything else.

    `known_types` gives racks' GPU types, for a file that does not.
    """
    text = text_of(data, MAX_FILE_BYTES)
    if is_kubernetes(text):
        limit_values(text, MAX_VALUES)
        return _inventory(view_of(kubernetes_objects(text)).nodes, known_types or {})
    return read_racks(text, known_types)


def is_kubernetes(text: str) -> bool:
    return bool(_KIND_KEY.search(sample(text)))


def kubernetes_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield the file's objects. A mistyped Node, Pod or List is refused, or it would be skipped unseen."""
    racks: dict[tuple[str, str], str] = {}
    for number, found in enumerate(read_objects(text), start=1):
        kind = found["kind"]
        if kind not in ("Node", "Pod") and (not _KIND.fullmatch(kind) or kind.lower() in _KINDS_READ):
            raise error_in(found, f"{excerpt(kind)} is not a kind of Kubernetes object, as Node and Pod are")
        if number > MAX_OBJECTS:
            raise FormatError(f"the file has more than {MAX_OBJECTS:,} Kubernetes objects")
        if kind == "Node":
            _check_one_rack(found, racks)
        yield found


def _check_one_rack(node: dict[str, Any], racks: dict[tuple[str, str], str]) -> None:
    """Refuse a node that the file put in another rack before. `racks` has those, by node and label."""
    try:
        name, labels = node["metadata"]["name"], node["metadata"]["labels"].items()
    except (AttributeError, KeyError, TypeError):
        return  # It has no rack, or is refused when it is read.
    for label, rack in labels:
        is_rack = label in RACK_LABELS and isinstance(name, str) and isinstance(rack, str) and rack
        if is_rack and (other := racks.setdefault((name, label), rack)) != rack:
            raise error_in(
                node, f"node {excerpt(name)} is in two racks, {excerpt(other)} and {excerpt(rack)}"
            )


def _inventory(nodes: Sequence[NodeView], known_types: Mapping[str, str]) -> Inventory:
    if not nodes:
        raise FormatError("the file has no Kubernetes node with GPUs")
    if len(nodes) > MAX_NODES:
        raise FormatError(f"the file has more than {MAX_NODES:,} nodes")
    servers = find_servers(nodes)
    left_out = {server.name for server in servers}
    if not (nodes := [node for node in nodes if node.name not in left_out]):
        raise FormatError("the file has only servers that are not rack-scale: no two share a rack label")
    traits = traits_by_domain(nodes)
    examples: defaultdict[str, dict[int, str]] = defaultdict(dict)
    racks: dict[str, list[NodeEntry]] = {}
    for node in nodes:
        if not node.domain:
            raise FormatError(
                f"node {excerpt(node.name)} has no rack label, such as nvidia.com/gpu.clique; "
                "leave such nodes out with `kubectl get nodes -l LABEL`"
            )
        for name in node.name, node.domain, *filter(None, (node.gpu_type, node.spine, node.alias)):
            if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_CHARACTERS):
                raise FormatError(f"{excerpt(name)} is not a name that Kubernetes allows")
        racks.setdefault(node.domain, []).append(NodeEntry(node.name, node.gpus or None))
        gpu_type = traits[node.domain].gpu_type
        if node.gpu_type not in ("", gpu_type):
            both = f"has {node.gpu_type} GPUs, but others in its rack have {gpu_type}"
            raise FormatError(f"node {excerpt(node.name)} {both}")
        if node.gpus:
            examples[gpu_type or known_types.get(node.domain, "")][node.gpus] = node.name
    for by_size in examples.values():
        if len(by_size) > 1:
            sizes = listing([f"{excerpt(name)} has {count(gpus, 'GPU')}" for gpus, name in by_size.items()])
            raise FormatError(f"nodes of one GPU type must all have the same number of GPUs, but {sizes}")
    entries = tuple(
        RackEntry(name, tuple(racks[name]), it.gpu_type or None, it.spine or None, it.alias or None)
        for name, it in traits.items()
    )
    notes = tuple(f"Left out, as not rack-scale, {kind}." for kind in in_words(servers))
    return Inventory(entries, notes, is_from_labels=True)
