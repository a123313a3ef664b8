"""Cordons for holds. Ours carry an annotation, and no other is ever changed."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus

from apps.backends.kubernetes.api import Api, Refusal, for_each
from apps.clusters.kubernetes.objects import OUR_CORDON, KubeNode, Object, read_node


def set_cordons(api: Api, nodes: Iterable[KubeNode], reasons: Mapping[str, str]) -> None:
    names = [node.name for node in nodes if _change(node, reasons.get(node.name))]
    for_each(lambda name: _apply(api, name, reasons.get(name)), names)


def _apply(api: Api, name: str, reason: str | None) -> None:
    """Read the node afresh, and cordon or uncordon it. The patch fails if someone else gets in between."""
    path = f"/api/v1/nodes/{name}"
    try:
        node = api.get(path)
        if change := _change(read_node(node), reason):
            version = {"resourceVersion": node["metadata"]["resourceVersion"]}
            api.patch(path, {**change, "metadata": {**change["metadata"], **version}})
    except Refusal as refusal:
        if refusal.code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
            raise


def _change(node: KubeNode, reason: str | None) -> Object | None:
    is_wanted = reason is not None
    is_theirs = node.unschedulable and node.our_cordon is None
    if is_theirs or (node.unschedulable, node.our_cordon) == (is_wanted, reason):
        return None
    return {"metadata": {"annotations": {OUR_CORDON: reason}}, "spec": {"unschedulable": is_wanted}}
