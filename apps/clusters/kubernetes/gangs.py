"""What a GPU pod, or a Job's template of one, says of the job that it is part of."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apps.clusters.kubernetes.asks import Ask, asks_of
from apps.clusters.kubernetes.marks import first, marks_of
from apps.clusters.kubernetes.plugin import PRODUCT_LABEL
from apps.clusters.kubernetes.workloads import Member, Owner, member_of, owner_of
from apps.formats.fleet.gpu_types import gpu_type_named

_USERS = ("user", "skypilot-user")  # KAI's and SkyPilot's
_RENDEZVOUS_VARIABLES = {"MASTER_ADDR", "PET_MASTER_ADDR", "PET_RDZV_ENDPOINT", "JAX_COORDINATOR_ADDRESS"}
_RENDEZVOUS_FLAGS = re.compile(r"--(node.rank|rdzv.endpoint)\b")
_CHANNEL_NAMES = re.compile("compute-?domain|imex|channel")


@dataclass(frozen=True, slots=True)
class Gang:
    member: Member
    owner: Owner
    asks: tuple[Ask, ...]
    has_rendezvous: bool
    """It is told where to meet other ranks."""
    names_a_channel: bool
    """One of its claims is named like a ComputeDomain's."""
    gates: tuple[str, ...]
    user: str
    is_deleted: bool
    gpu_type: str = ""
    """The type that its node selector names, if any."""
    in_compute_domain: bool = False
    """One of its claims is known to be for a ComputeDomain's channel."""


def gang_of(pod: Mapping[str, Any]) -> Gang:
    metadata, spec = pod["metadata"], pod.get("spec") or {}
    marks, owner = marks_of(metadata), owner_of(metadata)
    member = member_of(marks, owner, Owner("Pod", str(metadata["name"]), str(metadata.get("uid") or "")))
    return Gang(
        member,
        owner,
        asks_of(marks, spec, member),
        has_rendezvous=any(map(_has_rendezvous, spec.get("containers") or ())),
        names_a_channel=any(
            _CHANNEL_NAMES.search(str(name))
            for claim in spec.get("resourceClaims") or ()
            for name in claim.values()
        ),
        gates=tuple(str(gate["name"]) for gate in spec.get("schedulingGates") or ()),
        user=first(marks, *_USERS),
        is_deleted=bool(metadata.get("deletionTimestamp")),
        gpu_type=gpu_type_named(str((spec.get("nodeSelector") or {}).get(PRODUCT_LABEL, ""))),
    )


def _has_rendezvous(container: Mapping[str, Any]) -> bool:
    words = [*(container.get("command") or ()), *(container.get("args") or ())]
    return any(_RENDEZVOUS_FLAGS.search(str(word)) for word in words) or any(
        variable.get("name") in _RENDEZVOUS_VARIABLES
        and variable.get("value") not in ("localhost", "127.0.0.1")
        for variable in container.get("env") or ()
    )
