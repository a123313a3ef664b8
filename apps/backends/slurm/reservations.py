"""Reservations that lie ahead. Their nodes look idle, but Slurm starts no job that could run into one."""

import time
from collections.abc import Collection
from datetime import UTC, datetime

from apps.backends.slurm import commands
from apps.clusters.slurm.records import node_names, number, text
from apps.words import in_utc


def reserved_within(seconds: float, names: Collection[str]) -> dict[str, str]:
    """Say, by node, which reservation takes it within that time. Nodes that none takes are left out."""
    found, now_s = {}, time.time()
    with commands.reading_output():
        for reservation in commands.list_reservations():
            start_s = number(reservation, "start_time")
            if start_s < now_s + seconds and number(reservation, "end_time") > now_s:
                start = in_utc(datetime.fromtimestamp(start_s, UTC))
                taken = f"is in Slurm's reservation {text(reservation, 'name')} from {start}"
                for name in set(names).intersection(node_names({"nodes": text(reservation, "node_list")})):
                    found[name] = f"{name} {taken}, and the job may not end by then"
    return found
