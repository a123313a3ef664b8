"""What a rank runs and the variables that it finds. Both are the same on every backend."""

import shlex
from collections.abc import Sequence

from apps.backends.base import AttemptSpec

MASTER_PORT = 29500
"""torchrun's usual one. A backend whose jobs may share a node must vary it."""


def rank_environment(
    attempt: AttemptSpec, rank: int, addresses: Sequence[str], master_port: int
) -> dict[str, str]:
    """Return a rank's variables: the job's own, overridden by ours. `addresses` is in rank order."""
    ranks = sorted(attempt.ranks, key=lambda spec: spec.rank)
    own = ranks[rank]
    reporting = {"RACKCONSOLE_URL": attempt.console_url, "RACKCONSOLE_JOB_TOKEN": attempt.job_token}
    return {
        **attempt.env,
        **(reporting if attempt.job_token else {}),
        # Only torchrun's static rendezvous honours the node rank, which keeps a slice's ranks consecutive.
        "PET_RDZV_BACKEND": "static",
        "PET_RDZV_ID": f"rackconsole-{attempt.job_id}-{attempt.attempt}",
        "PET_NNODES": str(len(ranks)),
        "PET_NPROC_PER_NODE": str(len(own.gpus)),
        "PET_NODE_RANK": str(rank),
        "PET_MASTER_ADDR": addresses[0],
        "PET_MASTER_PORT": str(master_port),
        "TORCH_ELASTIC_SHUTDOWN_TIMEOUT": str(attempt.grace_s),
        "SKYPILOT_NODE_RANK": str(rank),
        "SKYPILOT_NODE_IPS": "\n".join(addresses),
        "SKYPILOT_NUM_NODES": str(len(ranks)),
        "SKYPILOT_NUM_GPUS_PER_NODE": str(len(own.gpus)),
        "SKYPILOT_SETUP_NODE_RANK": str(rank),
        "SKYPILOT_SETUP_NODE_IPS": "\n".join(addresses),
        "SKYPILOT_SETUP_NUM_GPUS_PER_NODE": str(len(own.gpus)),
        # Scripts name their checkpoints after it, so it must not change between attempts.
        "SKYPILOT_TASK_ID": f"rackconsole-{attempt.job_id}",
        "RACKCONSOLE_JOB_ID": str(attempt.job_id),
        "RACKCONSOLE_ATTEMPT": str(attempt.attempt),
        "RACKCONSOLE_RANK": str(rank),
        "RACKCONSOLE_NODE_RANK": str(rank),
        "RACKCONSOLE_NUM_NODES": str(len(ranks)),
        "RACKCONSOLE_NODE": own.node,
        "RACKCONSOLE_RACK": own.rack,
        "RACKCONSOLE_SLICE": str(rank // attempt.slice_nodes),
        "RACKCONSOLE_SLICE_NODES": str(attempt.slice_nodes),
        "RACKCONSOLE_NODES": "\n".join(spec.node for spec in ranks),
        "RACKCONSOLE_MASTER_NODE": ranks[0].node,
        "RACKCONSOLE_GPUS": ",".join(map(str, own.gpus)),
    }


def rank_script(attempt: AttemptSpec) -> str:
    """A bash script for `setup` and then `run`. With no `run`, it holds the node until it is stopped.

    Each gets a shell of its own, as in SkyPilot, so an `exit` or `set -e` in one does not reach the other.
    The script forwards no signals: a backend sends TERM to its whole process group.
    """
    lines = []
    if attempt.setup.strip():
        lines.append(f'"$BASH" -c -- {shlex.quote(attempt.setup)} setup || exit')
    if attempt.run.strip():
        lines.append(f'exec "$BASH" -c -- {shlex.quote(attempt.run)} run')
    else:
        lines.append("while command -p sleep 86400; do :; done")
    return "\n".join(lines) + "\n"


def has_command(attempt: AttemptSpec) -> bool:
    return bool(attempt.setup.strip() or attempt.run.strip())
