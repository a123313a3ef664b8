"""The nodes that a Slurm job's own request allows."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from apps.clusters.slurm.records import Record, gpu_type_in, node_names, number, text, words_in


class CannotSteer(Exception):
    """The job asks for something that only Slurm can choose nodes for. The message says what."""


class Request(NamedTuple):
    features: str
    required: str
    excluded: str
    gpu_type: str
    cpus: int
    memory_mb: int


class Pool:
    """The pool's nodes. Most jobs ask alike, so each request is worked out once."""

    def __init__(self, nodes: Sequence[Record]) -> None:
        self._nodes = {text(node, "name"): node for node in nodes}
        self._allowed: dict[Request, frozenset[str] | None] = {}

    def allowed(self, request: Request) -> frozenset[str] | None:
        """Return the nodes that meet the request, or None if all do."""
        if request not in self._allowed:
            names = set(self._nodes) - names_in(request.excluded)
            names &= names_in(request.required) or names
            names &= self._with_features(request.features)
            found = frozenset(name for name in names if _is_large_enough(self._nodes[name], request))
            self._allowed[request] = None if len(found) == len(self._nodes) else found
        return self._allowed[request]

    def _with_features(self, expression: str) -> set[str]:
        """Evaluate `--constraint` as Slurm does: from left to right, with one level of parentheses."""
        term = r"[\w.=:+-]+"
        group = rf"(?:{term}|\({term}(?:[&,|]{term})*\))"
        if not expression:
            return set(self._nodes)
        if not re.fullmatch(rf"{group}(?:[&,|]{group})*", expression):
            raise CannotSteer("its constraint has counts or brackets")
        found = set(self._nodes)
        for operator, inner, name in re.findall(rf"([&,|]?)(?:\((.*?)\)|({term}))", expression):
            having = self._with_features(inner) if inner else self._having(name)
            found = found | having if operator == "|" else found & having
        return found

    def _having(self, feature: str) -> set[str]:
        return {name for name, node in self._nodes.items() if feature in _features(node)}


def names_in(hostlist: str) -> set[str]:
    return set(node_names({"nodes": hostlist}))


def _features(node: Record) -> Collection[str]:
    return ",".join(words_in(node, "features")).split(",")


def _is_large_enough(node: Record, request: Request) -> bool:
    has_type = not request.gpu_type or request.gpu_type == gpu_type_in(text(node, "gres"))
    sizes = ((request.cpus, number(node, "cpus")), (request.memory_mb, number(node, "real_memory")))
    return has_type and all(wanted <= installed for wanted, installed in sizes if installed)
