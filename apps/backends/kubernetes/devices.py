"""The cluster's DRA objects, and how one of our pods asks a node for its GPUs."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from apps.backends.kubernetes.api import Api
from apps.backends.kubernetes.mirror import OptionalMirror
from apps.clusters.kubernetes import dra
from apps.clusters.kubernetes.objects import KubeNode, Object
from apps.clusters.kubernetes.plugin import GPU
from apps.words import listing

T = TypeVar("T")


class GpuRequest(NamedTuple):
    amount: int
    resource: str = GPU
    claim_api: str = ""
    """The version of the DRA API, where the GPUs come by a claim and not as a resource."""


class Devices:
    def __init__(self, api: Api, *, manages: bool) -> None:
        self.slices = _mirror(api, dra.SLICES, dra.read_slice)
        self._claims = _mirror(api, dra.CLAIMS, partial(dra.read_claim, manages=manages))
        self._templates = _mirror(api, dra.TEMPLATES, dra.read_claim)
        self.mirrors = (self.slices, self._claims, self._templates)

    @property
    def templates_api(self) -> str:
        return _api_version(self._templates)

    def objects(self) -> dra.DraObjects:
        forbidden = [mirror.path.rpartition("/")[2] for mirror in self.mirrors if mirror.is_forbidden]
        remedy = f"The account may not list {listing(forbidden)}: apply deploy/kubernetes/observe.yaml."
        return dra.DraObjects(
            self.slices.items.values(),
            self._claims.items,
            self._templates.items,
            has_all_slices=not self.slices.is_forbidden,
            remedy=remedy if forbidden else "",
        )

    def requests(self, wanted: Mapping[T, tuple[KubeNode | None, int]]) -> dict[T, GpuRequest]:
        """Return how to ask for so many GPUs of each node: of the device plugin if it offers any."""
        by_dra = {device.node for it in self.slices.items.values() for device in it.devices}

        def request(node: KubeNode | None, gpus: int) -> GpuRequest:
            if node and node.plugin.offered:
                # Only by taking every replica can a pod have time-sliced GPUs to itself.
                replicas = node.plugin.replicas if gpus == node.plugin.installed else 1
                return GpuRequest(gpus * replicas, node.plugin.resource)
            return GpuRequest(
                gpus, claim_api=_api_version(self.slices) if node and node.name in by_dra else ""
            )

        return {key: request(node, gpus) for key, (node, gpus) in wanted.items()}


def _api_version(mirror: OptionalMirror[Any]) -> str:
    """Return the likes of `resource.k8s.io/v1`, or nothing if the kind is not being read."""
    return mirror.path.removeprefix("/apis/").rpartition("/")[0] if mirror.version else ""


def _mirror(api: Api, kind: str, read: Callable[[Object], T | None]) -> OptionalMirror[T]:
    return OptionalMirror(api, [f"/apis/resource.k8s.io/{version}/{kind}" for version in dra.VERSIONS], read)
