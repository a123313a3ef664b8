"""The demo's teams, and the jobs that they submit."""

from random import Random
from typing import NamedTuple

from apps.formats.job.spec import JobSpec

GRACE_S = 60
CHECKPOINT_EVERY_S = 1800
MOVABLE_SHARE = 0.85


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
TEAMS = sorted({kind.team for kind in KINDS})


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
