"""Reads the fields of Slurm's JSON, in the spellings of its several releases."""

import re
from collections.abc import Mapping
from typing import Any

from apps.formats.errors import FormatError
from apps.formats.fleet.builder import MAX_NODES
from apps.formats.fleet.gpu_types import gpu_type_named
from apps.formats.hostlist import HostlistError, expand

Record = Mapping[str, Any]

GPUS_IF_UNKNOWN = 4
_GRES_GPUS = re.compile(r"(?:^|,)(?:gres[/:])?gpu(?::([^:,(=]+))??(?:[:=]([0-9]{1,18}))?(?=$|[,(])")
_MIG_PROFILE = re.compile(r"[0-9]g\.[0-9]+gb")


def records(document: object, key: str, command: str) -> list[Record]:
    """Return the list of nodes, jobs or reservations in one of Slurm's JSON documents."""
    if not isinstance(document, Mapping) or not isinstance(document.get(key), list):
        raise FormatError(f'this is not the output of `{command}`: it has no "{key}" list')
    # Slurm answers with an empty list and an error when it cannot reach its controller.
    if errors := document.get("errors"):
        raise FormatError(f"`{command}` reported an error: {' '.join(str(errors).split())[:200]}")
    identity = "job_id" if key == "jobs" else "name"
    for position, record in enumerate(document[key], start=1):
        if not isinstance(record, dict) or not record.get(identity):
            raise FormatError(f'entry {position} of "{key}" from `{command}` has no "{identity}"')
    return list(document[key])


def text(record: Record, key: str) -> str:
    value = record.get(key)
    if value is not None and not isinstance(value, str):
        raise FormatError(f'"{key}" should be text in Slurm\'s output')
    return value or ""


def number(record: Record, key: str) -> int:
    """Read a number that is bare, or written as {set, infinite, number}. One that is not set is 0."""
    value = record.get(key)
    if isinstance(value, dict):
        value = value.get("number") if value.get("set", True) else None
    if value is not None and not (isinstance(value, int) and 0 <= value < 2**63):
        raise FormatError(f'"{key}" should be a whole number in Slurm\'s output')
    return value or 0


def states(record: Record, key: str) -> frozenset[str]:
    """Return a base state with its flags. Older releases give one word, and a node's flags apart."""
    words = words_in(record, key) + words_in(record, "state_flags")
    return frozenset(part for word in words for part in word.upper().split("+"))


def node_names(job: Record) -> list[str]:
    try:
        return list(expand(text(job, "nodes"), MAX_NODES))
    except HostlistError as error:
        raise FormatError(f"job {number(job, 'job_id')}: {error}") from None


def words_in(record: Record, key: str) -> list[str]:
    value = record.get(key) or []
    words = [value] if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise FormatError(f'"{key}" should be a list of words in Slurm\'s output')
    return words


def gpus_in(gres: str) -> int:
    """Count the GPUs in the likes of `gpu:gb200:4(S:0-1),nic:4`. No count means one."""
    return sum(int(count or 1) for _, count in _GRES_GPUS.findall(gres.replace(":(null)", "")))


def gpu_type_in(gres: str) -> str:
    """Return the first type named, but for MIG profiles such as `1g.5gb`."""
    names = (name for name, _ in _GRES_GPUS.findall(gres) if name and not _MIG_PROFILE.search(name))
    return gpu_type_named(next(names, ""))
