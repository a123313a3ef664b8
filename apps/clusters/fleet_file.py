"""The one way in for a fleet file. The format is told from the text, never from a file name."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from apps.clusters.kubernetes import view as kubernetes
from apps.clusters.kubernetes.objects import RACK_LABELS
from apps.clusters.view import NodeView
from apps.formats.errors import FormatError
from apps.formats.fleet.builder import MAX_NAME_CHARACTERS, MAX_NODES
from apps.formats.fleet.inventory import Inventory, NodeEntry, RackEntry
from apps.formats.fleet.table import read_fleet_table
from apps.formats.fleet.topology import is_topology, read_topology
from apps.formats.fleet.topology_yaml import is_topology_yaml, read_topology_yaml
from apps.formats.table import NoHeader
from apps.formats.text import JSON_VALUE_MARKS, error_at, excerpt, limit_values, sample, text_of
from apps.formats.yaml_text import error_in
from apps.words import count, listing

MAX_FILE_BYTES = 128 * 2**20
MAX_VALUES = 5_000_000
MAX_OBJECTS = 2 * MAX_NODES
_FIRST_LINE = re.compile(r"^[ \t]*+[^\s#].*", re.MULTILINE)
_KIND = re.compile(r"[A-Za-z][A-Za-z0-9-]*")
_KINDS_READ = ("node", "pod", "list", "nodelist", "podlist")
_KIND_KEY = re.compile(r'"kind"\s*+:|^[ \t-]*+(?:kind|apiVersion) *+:', re.MULTILINE)


def read_fleet(data: bytes) -> Inventory:
    """The racks and nodes of a file, in the order written. Raises `FormatError` for anything else."""
    text = text_of(data, MAX_FILE_BYTES)
    if is_kubernetes(text):
        limit_values(text, JSON_VALUE_MARKS, MAX_VALUES)
        return _inventory(kubernetes.view_of(kubernetes_objects(text)).nodes)
    return read_racks(text)


def read_racks(text: str) -> Inventory:
    """From the formats that list racks and say nothing of their state."""
    if is_topology(text):
        return read_topology(text)
    if is_topology_yaml(text):
        return read_topology_yaml(text)
    try:
        return read_fleet_table(text)
    except NoHeader as refusal:
        if refusal.found:
            raise
    if not (first := _FIRST_LINE.search(text)):
        raise FormatError("the file names no racks: it has only comments")
    expected = "BlockName=NAME Nodes=LIST, topology.yaml, Kubernetes nodes, or a header such as rack,node"
    raise error_at(
        text.count("\n", 0, first.start()) + 1, f"expected {expected}, but found {excerpt(first[0])}"
    )


def is_kubernetes(text: str) -> bool:
    return bool(_KIND_KEY.search(sample(text)))


def kubernetes_objects(text: str) -> Iterator[dict[str, Any]]:
    """Other kinds are skipped later, so a mistyped Node, Pod or List would go missing unnoticed."""
    racks: dict[tuple[str, str], str] = {}
    for number, found in enumerate(kubernetes.read_objects(text), start=1):
        kind = found["kind"]
        if kind not in ("Node", "Pod") and (not _KIND.fullmatch(kind) or kind.lower() in _KINDS_READ):
            raise error_in(found, f"{excerpt(kind)} is not a kind of Kubernetes object, as Node and Pod are")
        if number > MAX_OBJECTS:
            raise FormatError(f"the file has more than {MAX_OBJECTS:,} Kubernetes objects")
        if kind == "Node":
            _check_one_rack(found, racks)
        yield found


def _check_one_rack(node: dict[str, Any], racks: dict[tuple[str, str], str]) -> None:
    """`racks` has what the file has said so far, by node and label."""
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


def _inventory(nodes: Sequence[NodeView]) -> Inventory:
    if not nodes:
        raise FormatError("the file has no Kubernetes node with GPUs")
    if len(nodes) > MAX_NODES:
        raise FormatError(f"the file has more than {MAX_NODES:,} nodes")
    racks: dict[str, list[NodeEntry]] = {}
    for node in nodes:
        if not node.domain:
            raise FormatError(
                f"node {excerpt(node.name)} has no rack label, such as nvidia.com/gpu.clique; "
                "leave such nodes out with `kubectl get nodes -l LABEL`"
            )
        for name in node.name, node.domain:
            if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_CHARACTERS):
                raise FormatError(f"{excerpt(name)} is not a name that Kubernetes allows")
        racks.setdefault(node.domain, []).append(NodeEntry(node.name, node.gpus or None))
    examples = {node.gpus: node.name for node in nodes if node.gpus}
    if len(examples) > 1:
        sizes = listing([f"{excerpt(name)} has {count(gpus, 'GPU')}" for gpus, name in examples.items()])
        raise FormatError(f"a fleet's nodes must all have the same number of GPUs, but {sizes}")
    return Inventory(tuple(RackEntry(name, tuple(members)) for name, members in racks.items()))
