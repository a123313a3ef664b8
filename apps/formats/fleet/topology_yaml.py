"""Slurm's topology.yaml: a list of topologies, of which those with blocks name racks."""

import re
from collections.abc import Iterator

from apps.formats.errors import FormatError
from apps.formats.fleet.builder import InventoryBuilder
from apps.formats.fleet.inventory import Inventory
from apps.formats.fleet.topology import add_hostlist, require_leaves_as_racks
from apps.formats.text import error_at, excerpt, sample
from apps.formats.yaml_text import Reader, YamlMapping

_NAME_KEY = re.compile(r"""(?:^[ \t-]*+|[{,] *+)["']?topology["']? *+:""", re.MULTILINE | re.IGNORECASE)
_KIND_KEY = re.compile(r"""(?:block|tree|flat|ring)["']? *+:""", re.IGNORECASE)
_TOPOLOGY_KEYS = {"topology", "cluster_default", "block", "tree", "flat", "ring", "torus3d"}
# For each kind of topology: the key of its list, and the keys that an entry may have. The first is its name.
_ENTRIES = {"block": ("blocks", ("block", "nodes")), "tree": ("switches", ("switch", "nodes", "children"))}


def is_topology_yaml(text: str) -> bool:
    return all(key.search(sample(text)) for key in (_NAME_KEY, _KIND_KEY))


def read_topology_yaml(text: str) -> Inventory:
    """Return the blocks of every topology as one fleet, since each partition may have its own."""
    reader = Reader(text)
    topologies = [_lower_keys(it) for start in reader.members() for it in _mappings(reader.value(start), 1)]
    for topology in topologies:
        _check_keys(topology, _TOPOLOGY_KEYS, "topology")
    kind = "block" if any("block" in topology for topology in topologies) else "tree"
    builder = InventoryBuilder()
    first_with_nodes: dict[str, int] = {}
    first_with_name: dict[str, int] = {}
    for number, topology in enumerate(topology for topology in topologies if kind in topology):
        if kind == "tree" and not number:
            require_leaves_as_racks(text, topology.line)
        for line, name, nodes in _racks(topology, kind):
            if first_with_nodes.setdefault(nodes, number) != number:
                continue
            is_taken = first_with_name.setdefault(name, number) != number
            add_hostlist(builder, line, f"{_text(topology, 'topology')}.{name}" if is_taken else name, nodes)
    if not (inventory := builder.build()).racks:
        raise FormatError("the file names no racks: no topology has a block with nodes")
    return inventory


def _racks(topology: YamlMapping, kind: str) -> Iterator[tuple[int, str, str]]:
    """Yield each rack's line, name and host list."""
    list_key, keys = _ENTRIES[kind]
    if not isinstance(topology[kind], YamlMapping) or list_key not in (
        section := _lower_keys(topology[kind])
    ):
        raise error_at(topology.line, f"`{kind}` has no `{list_key}` under it")
    _check_keys(section, {list_key, "block_sizes"}, kind)
    for entry in map(_lower_keys, _mappings(section[list_key], section.line)):
        _check_keys(entry, set(keys), keys[0])
        if not entry.get("children"):
            yield entry.line, _text(entry, keys[0]), re.sub(r" ?, ?", ",", _text(entry, "nodes"))


def _mappings(value: object, line: int) -> Iterator[YamlMapping]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, YamlMapping):
            yield item
        elif item is not None:
            raise error_at(line, f"expected a list of `key: value` entries, but found {excerpt(str(item))}")


def _lower_keys(mapping: YamlMapping) -> YamlMapping:
    folded = YamlMapping(mapping.line)
    folded.update((key.lower(), value) for key, value in mapping.items())
    if len(folded) < len(mapping):
        raise error_at(mapping.line, "a key is given twice, in two letter cases")
    return folded


def _check_keys(mapping: YamlMapping, known: set[str], what: str) -> None:
    """Refuse an unknown key, since a mistyped one would lose its racks unnoticed."""
    for key in mapping:
        if key not in known:
            raise error_at(mapping.line, f"{excerpt(key)} does not belong in a {what}")


def _text(mapping: YamlMapping, key: str) -> str:
    value = mapping.get(key)
    parts = [] if value is None else value if key == "nodes" and isinstance(value, list) else [value]
    if not all(isinstance(part, str) for part in parts):
        raise error_at(mapping.line, f"`{key}` should be text; put it in quotes")
    return ",".join(parts).strip()
