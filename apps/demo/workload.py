"""The demo's fleet and teams, and the jobs that they submit."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil, pi, sin
from random import Random
from typing import NamedTuple
from zlib import crc32

from apps.clusters.view import NodeView
from apps.engine.sizing import NVL72_GPUS_PER_NODE, NVL72_NODES
from apps.formats.job.spec import JobSpec
from apps.reports.tiers import DAY_S, FINE, HOUR_S

GRACE_S = 60
CHECKPOINT_EVERY_S = 1800
MOVABLE_SHARE = 0.85
ERROR_SHARE = 0.03
FULL_DETAIL_RACKS = 16
"""A larger fleet has longer jobs and fewer samples, so that its week is not much more work to play."""


class Kind(NamedTuple):
    team: str
    name: str
    nodes: int
    median_hours: float
    weight: float
    preemptible: bool = False


KINDS = [
    Kind("pretraining", "pretrain", 32, 20, 1),
    Kind("pretraining", "ablation", 16, 9, 5),
    Kind("post-training", "rlhf", 8, 6, 8),
    Kind("post-training", "finetune", 4, 4, 14),
    Kind("inference", "serve", 2, 10, 12),
    Kind("research", "probe", 1, 4, 16),
    Kind("inference", "eval", 1, 2, 10, preemptible=True),
]
TEAMS = {
    "inference": ("serving-oncall", "eval-runner"),
    "post-training": ("rlhf-pipeline", "tuning-lead"),
    "pretraining": ("pretrain-lead", "pretrain-oncall"),
    "research": ("research-lead", "sweep-runner"),
}
"""Each team's users."""
USERS = [user for users in TEAMS.values() for user in users]


def fleet(racks: int) -> Iterator[NodeView]:
    """Yield the nodes of a fleet with half its racks under each spine, and the last third of a newer type.

    A fleet of two racks has one type, since a job can only be moved to a rack of its own type.
    """
    for index in range(racks):
        name = f"r{index + 1:0{max(2, len(str(racks)))}}"
        gpu_type = "GB200" if index < racks - racks // 3 else "GB300"
        spine = "north" if index < racks // 2 else "south"
        for node in range(1, NVL72_NODES + 1):
            yield NodeView(f"{name}-n{node:02}", name, NVL72_GPUS_PER_NODE, gpu_type=gpu_type, spine=spine)


def stretch(racks: int) -> float:
    return max(1, racks / FULL_DETAIL_RACKS)


def sampled_periods(began_s: int, until_s: int, racks: int) -> Iterator[tuple[int, int]]:
    """Cut the past into the periods that one sample speaks for. Those of the last day are shorter."""
    step_s = FINE.length_s * round(stretch(racks))
    last_day_s = FINE.start_of(until_s - DAY_S)
    recent_s = range(last_day_s, until_s, min(step_s, HOUR_S))
    return pairwise([*range(began_s, last_day_s, 6 * step_s), *recent_s, until_s])


def user_of(job: JobSpec) -> str:
    users = TEAMS[job.team]
    return users[crc32(job.name.encode()) % len(users)]


def arrivals(
    random: Random, fleet_nodes: int, wanted_nodes: int, elapsed_s: float, slack_s: int = 0
) -> Iterator[tuple[JobSpec, float]]:
    """Yield jobs and their seconds of work, up to a load that rises and falls with the day."""
    load = 0.91 + 0.09 * sin(2 * pi * elapsed_s / DAY_S) + random.uniform(-0.04, 0.04)
    while wanted_nodes < load * fleet_nodes:
        kind, hours = draw(random, fleet_nodes)
        hours *= stretch(fleet_nodes // NVL72_NODES)
        yield spec(kind, random, ceil(1.3 * hours + 1) * HOUR_S + slack_s), hours * HOUR_S
        wanted_nodes += kind.nodes


def draw(random: Random, fleet_nodes: int) -> tuple[Kind, float]:
    """Pick a kind of job that the fleet can hold beside others, and its hours of work."""
    kinds = [kind for kind in KINDS if kind.nodes <= fleet_nodes / 2]
    [kind] = random.choices(kinds, [kind.weight for kind in kinds])
    return kind, kind.median_hours * random.lognormvariate(0, 0.6)


def spec(kind: Kind, random: Random, time_limit_s: int) -> JobSpec:
    return JobSpec(
        name=f"{kind.name}-{random.randrange(100, 1000)}",
        team=kind.team,
        nodes=kind.nodes,
        time_limit_s=time_limit_s,
        movable=not kind.preemptible and random.random() < MOVABLE_SHARE,
        preemptible=kind.preemptible,
        grace_s=GRACE_S,
    )
