"""A cluster from saved output: what kubectl or Slurm's commands printed, in one file or several."""

import json
import re
from collections.abc import Collection
from typing import Any

from apps.clusters.fleet_file import is_kubernetes, kubernetes_objects
from apps.clusters.kubernetes.conditions import FAULT_CONDITIONS
from apps.clusters.kubernetes.view import view_of
from apps.clusters.slurm import view as slurm
from apps.clusters.slurm.node_text import take_nodes
from apps.clusters.slurm.records import GPUS_IF_UNKNOWN
from apps.clusters.view import ClusterView
from apps.engine.sizing import MOST_GPUS_PER_NODE
from apps.formats.errors import FormatError
from apps.formats.fleet.builder import MAX_NODES
from apps.formats.fleet.inventory import TRAITS, Inventory, NodeEntry, RackEntry
from apps.formats.fleet.reading import read_racks
from apps.formats.fleet.topology import is_topology
from apps.formats.fleet.topology_yaml import is_topology_yaml
from apps.formats.text import error_at, limit_values, text_of

MAX_DUMP_BYTES = 512 * 2**20
MAX_DUMP_VALUES = 20_000_000
MOST_GPUS_OUTSIDE_RACKS = 1024
"""A server may count each time slice as a GPU, and must not spoil the report on the racks."""
_JSON_START = re.compile(r"(?:^|(?<=\}))[ \t]*+(?=\{)", re.MULTILINE)
_NOT_ONLY_COMMENTS = re.compile(r"^[ \t]*+[^\s#]", re.MULTILINE)
_SLURM_COMMANDS = {"nodes": slurm.NODES_COMMAND, "jobs": slurm.JOBS_COMMAND}


class Snapshot:
    """Gathers saved files, in any order, into a view of one cluster. Raises `FormatError`."""

    def __init__(self) -> None:
        self._objects: list[dict[str, Any]] = []
        self._block_of_node: dict[str, str] = {}
        self._nodes_in_no_rack: list[str] = []
        self._gpus_of_node: dict[str, int] = {}
        self._traits: dict[tuple[str, str], str] = {}
        self._notes: list[str] = []
        self._has_slurm_topology = False
        self._slurm: dict[str, dict[str, Any]] = {}

    def add(self, data: bytes) -> None:
        text = text_of(data, MAX_DUMP_BYTES)
        limit_values(text, MAX_DUMP_VALUES)
        if is_kubernetes(text):
            self._objects += kubernetes_objects(text)
        else:
            is_json_topology = text.lstrip().startswith("[") and is_topology_yaml(text)
            topology, documents = (text, []) if is_json_topology else _split(text)
            topology, nodes = take_nodes(topology)
            documents += [{"nodes": nodes}] if nodes else []
            if _NOT_ONLY_COMMENTS.search(topology) or not documents:
                self._add_topology(read_racks(topology.rstrip()))
                self._has_slurm_topology |= is_topology(topology) or is_topology_yaml(topology)
            for document in documents:
                self._add_document(document)
        if self._objects and (self._block_of_node or self._slurm):
            raise FormatError("output of Kubernetes and of Slurm cannot be read together")

    def view(
        self,
        rack_label: str = "",
        pool: str = "",
        conditions: Collection[str] = FAULT_CONDITIONS,
        spine_label: str = "",
    ) -> ClusterView:
        if self._block_of_node:
            topology = self._topology()
            return _checked(
                slurm.view_of(topology, self._slurm.get("nodes"), self._slurm.get("jobs"), pool=pool)
            )
        if self._slurm:
            advice = (
                "add the output of `scontrol show topology` or, if that is empty, `scontrol show topoconf`"
            )
            raise FormatError(f"Slurm's JSON names no racks; {advice}")
        view = view_of(
            self._objects, rack_label=rack_label, pool=pool, conditions=conditions, spine_label=spine_label
        )
        if not view.nodes:
            raise FormatError("there is no node with GPUs; give it `kubectl get nodes,pods -A -o json`")
        return _checked(view)

    def assumptions(self) -> list[str]:
        """Return what the figures take for granted, where the files do not say."""
        if not self._block_of_node:
            has_pods = any(found["kind"] == "Pod" for found in self._objects)
            return [] if has_pods else ["The input has no pods, so no GPU counts as busy."]
        gpus = "" if self._gpus_of_node else f", with {GPUS_IF_UNKNOWN} GPUs"
        gaps = {
            "nodes": f"every node counts as healthy{gpus}",
            "jobs": "no GPU counts as busy",
        }
        if not (self._has_slurm_topology or self._slurm):
            return [*self._notes, f"A table gives no state, so {', and '.join(gaps.values())}."]
        if "nodes" in self._slurm:
            gaps["jobs"] = "no GPU counts as busy, and allocated nodes count as held"
        missing = [key for key in gaps if key not in self._slurm]
        return [*self._notes, *(f"Without `{_SLURM_COMMANDS[key]}`, {gaps[key]}." for key in missing)]

    def _add_topology(self, inventory: Inventory) -> None:
        """Record each node's rack. A rack may appear in several files, but a node in only one rack."""
        for rack in inventory.racks:
            for trait, words in TRAITS.items():
                value = getattr(rack, trait)
                if value and (other := self._traits.setdefault((rack.name, trait), value)) != value:
                    raise FormatError(f"rack {rack.name} has both {other} and {value} as its {words}")
            for node in rack.nodes:
                if (other := self._block_of_node.setdefault(node.name, rack.name)) != rack.name:
                    raise FormatError(f"node {node.name} is in both {other} and {rack.name}")
                if node.gpus:
                    _check_gpus(node.name, node.gpus)
                    self._gpus_of_node[node.name] = node.gpus
        if len(self._block_of_node) > MAX_NODES:
            raise FormatError(f"the files have more than {MAX_NODES:,} nodes")
        self._nodes_in_no_rack += inventory.nodes_in_no_rack
        self._notes += inventory.notes

    def _add_document(self, document: dict[str, Any]) -> None:
        key = next((key for key in _SLURM_COMMANDS if key in document), None)
        if key is None:
            commands = " or ".join(f"`{command}`" for command in _SLURM_COMMANDS.values())
            raise FormatError(f"this JSON comes neither from kubectl nor from {commands}")
        if self._slurm.setdefault(key, document) is not document:
            raise FormatError(f"the output of `{_SLURM_COMMANDS[key]}` is given twice")

    def _topology(self) -> Inventory:
        blocks: dict[str, list[NodeEntry]] = {}
        for node, block in self._block_of_node.items():
            blocks.setdefault(block, []).append(NodeEntry(node, self._gpus_of_node.get(node)))
        racks = []
        for name, nodes in blocks.items():
            gpu_type, spine, alias = (self._traits.get((name, trait)) for trait in TRAITS)
            racks.append(RackEntry(name, tuple(nodes), gpu_type, spine, alias))
        loose = (name for name in dict.fromkeys(self._nodes_in_no_rack) if name not in self._block_of_node)
        return Inventory(tuple(racks), nodes_in_no_rack=tuple(loose))


def _checked(view: ClusterView) -> ClusterView:
    for node in view.nodes:
        _check_gpus(node.name, node.gpus, MOST_GPUS_PER_NODE if node.domain else MOST_GPUS_OUTSIDE_RACKS)
    return view


def _check_gpus(node: str, gpus: int, most: int = MOST_GPUS_PER_NODE) -> None:
    if gpus > most:
        raise FormatError(f"node {node} has {gpus:,} GPUs, but the most is {most:,}")


def _split(text: str) -> tuple[str, list[dict[str, Any]]]:
    """Return the text around JSON documents, with its lines numbered as before, and the documents."""
    around, documents, position = [], [], 0
    while start := _JSON_START.search(text, position):
        around.append(text[position : start.end()])
        try:
            document, position = json.JSONDecoder().raw_decode(text, start.end())
        except json.JSONDecodeError as error:
            raise error_at(error.lineno, f"this is not valid JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise FormatError("the JSON is nested too deeply, or has a number that is too long") from None
        documents.append(document)
        if len(documents) > len(_SLURM_COMMANDS):  # One too many is enough to be refused.
            return "", documents
        around.append("\n" * text.count("\n", start.end(), position))
    return "".join([*around, text[position:]]), documents
