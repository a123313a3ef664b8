"""Reads dcgm-exporter's activity from Prometheus, in two queries however large the fleet is."""

import json
import ssl
import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

import requests

from apps.activity.attribution import IDLE_BELOW_PERCENT, Reading
from apps.health.reports import HOST_LABELS
from apps.health.selectors import find_nodes

PROFILED = "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
SAMPLED = "DCGM_FI_DEV_GPU_UTIL"
LABELS = (*HOST_LABELS, "gpu", "namespace", "pod", "exported_namespace", "exported_pod", "hpc_job")
TIMEOUT_S = 20
LARGEST_ANSWER_MB = 32


class Unreadable(Exception):
    """Says what is wrong in our own words. A library's or a server's may quote the URL or its password."""


class Series(NamedTuple):
    hosts: tuple[str, ...]
    gpu: int
    percent: float
    user: str


def read(url: str, start_s: int, end_s: int) -> list[Reading]:
    """Return the mean activity of each of the fleet's GPUs that was still being scraped at `end_s`."""
    profiled = _series(url, PROFILED, start_s, end_s, scale=100)
    # Under MIG this gauge is absent, or stays at 0 whatever runs.
    sampled = _series(url, f'{SAMPLED}{{GPU_I_ID=""}}', start_s, end_s, scale=1)
    if not (profiled or sampled):
        raise Unreadable(f"Prometheus has no recent {PROFILED} or {SAMPLED} with a host and a gpu label")
    node_ids = find_nodes({each.hosts for each in (*profiled, *sampled)})
    readings = _by_gpu(profiled, node_ids)
    for gpu, reading in _by_gpu(sampled, node_ids).items():
        # Profiling is the finer measure, but a GPU is idle only if neither sees work.
        if gpu not in readings or readings[gpu].percent < IDLE_BELOW_PERCENT <= reading.percent:
            readings[gpu] = reading
    if not readings:
        example = min(node_ids)[0][:100]
        raise Unreadable(f"Prometheus has GPUs only on hosts that are not in this fleet, such as {example!a}")
    return list(readings.values())


def _by_gpu(
    found: list[Series], node_ids: dict[tuple[str, ...], int | None]
) -> dict[tuple[int, int], Reading]:
    """Give each GPU its busiest series. It has several if it is shared."""
    readings: dict[tuple[int, int], Reading] = {}
    for hosts, gpu, percent, user in found:
        if node_id := node_ids[hosts]:
            users = frozenset([user] if user else [])
            if other := readings.get((node_id, gpu)):
                percent, users = max(percent, other.percent), users | other.users
            readings[node_id, gpu] = Reading(node_id, gpu, percent, users)
    return readings


def _series(url: str, metric: str, start_s: int, end_s: int, *, scale: int) -> list[Series]:
    # The `and` drops series that have gone stale, such as a dead exporter's or an ended pod's.
    query = f"max by ({','.join(LABELS)}) (avg_over_time({metric}[{end_s - start_s}s]) and {metric})"
    body = _ask(url, query, end_s)
    try:
        return list(_parsed(body, scale))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise Unreadable("What answers is not Prometheus's query API") from None


def _parsed(body: bytearray, scale: int) -> Iterator[Series]:
    for each in json.loads(body)["data"]["result"]:
        labels, percent = each["metric"], float(each["value"][1]) * scale
        hosts = tuple(str(labels[name]) for name in HOST_LABELS if labels.get(name))
        # The range leaves out NaN, and the huge numbers by which DCGM says that it has no value.
        if hosts and labels.get("gpu", "").isdecimal() and 0 <= percent < 101:
            yield Series(hosts, int(labels["gpu"]), min(percent, 100), _user(labels))


def _user(labels: dict[str, str]) -> str:
    # Where a scrape adds the exporter's own pod, Prometheus renames the labels of the GPU's.
    pod = labels.get("exported_pod") or labels.get("pod")
    namespace = labels.get("exported_namespace") or labels.get("namespace")
    return str(labels.get("hpc_job") or (f"{namespace}/{pod}" if pod else ""))


def _ask(url: str, query: str, at_s: int) -> bytearray:
    parts, trusted = urlsplit(url), ssl.get_default_verify_paths()
    address = parts._replace(
        netloc=parts.netloc.rpartition("@")[2], path=f"{parts.path.rstrip('/')}/api/v1/query"
    )
    login = unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")
    too_slow = Unreadable(f"Prometheus did not answer within {TIMEOUT_S} s")
    body, deadline = bytearray(), time.monotonic() + TIMEOUT_S
    try:
        with requests.get(
            address.geturl(),
            params={"query": query, "time": str(at_s), "timeout": f"{TIMEOUT_S}s"},
            auth=requests.auth.HTTPBasicAuth(*login) if any(login) else None,
            timeout=TIMEOUT_S,
            verify=trusted.cafile or trusted.capath or True,
            allow_redirects=False,
            stream=True,
        ) as answer:
            if answer.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise Unreadable(f"Prometheus refused the sign-in ({answer.status_code})")
            if answer.status_code != HTTPStatus.OK:
                raise Unreadable(f"Prometheus answered {answer.status_code}")
            for chunk in answer.iter_content(2**14):
                body += chunk
                if len(body) > LARGEST_ANSWER_MB * 2**20:
                    raise Unreadable(f"Prometheus's answer is larger than {LARGEST_ANSWER_MB} MB")
                if time.monotonic() > deadline:
                    raise too_slow
    except (OSError, ValueError) as error:
        if time.monotonic() > deadline:
            raise too_slow from None
        raise Unreadable(f"Prometheus cannot be reached ({type(error).__name__})") from None
    return body
