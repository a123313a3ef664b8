"""Sets what the queue is sorted by: each team's recent use, and the turns that a cluster gives its jobs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from math import fsum
from typing import Any

from apps.control.decider.job_loading import Jobs
from apps.engine import fairshare
from apps.engine import model as engine
from apps.engine.state import State


def weigh_teams(
    state: State, teams: Mapping[int | None, engine.Team], team_rows: list[Any], arriving: Jobs, now: datetime
) -> bool:
    """Set each team's recent use. Returns True if that puts the teams in another order."""
    before = _ranks(team.recent_gpu_s for team in teams.values())
    uses: defaultdict[engine.Team, list[float]] = defaultdict(list)
    for row in team_rows:
        age_s = (now - (row.used_at or now)).total_seconds()
        uses[teams[row.id]].append(fairshare.decayed(row.used_gpu_s, age_s))
    for job in (*state.running, *(job for job in arriving.values() if job.running)):
        uses[job.team].append(fairshare.recent_use_gpu_s(job.gpus, state.now_s - job.started_s))
    for team in teams.values():
        team.recent_gpu_s = fsum(uses[team])  # Exact, so the order in which jobs were read does not show.
    return before != _ranks(team.recent_gpu_s for team in teams.values())


def _ranks(values: Iterable[float]) -> list[int]:
    listed = list(values)
    rank_of = {value: rank for rank, value in enumerate(sorted([0, *listed]))}  # Observed jobs' teams have 0.
    return [rank_of[value] for value in listed]


def follow_turns(state: State, turns: Mapping[int, float], arriving: Jobs) -> bool:
    """Have the jobs that their cluster orders queue as one team, trading places to fit that order.

    Returns False if there are none.
    """
    in_turn = sorted((turn, job_id) for job_id, turn in turns.items())
    ordered = [arriving.get(job_id) or state.jobs[job_id] for _, job_id in in_turn]
    use_gpu_s = fsum(job.team.recent_gpu_s for job in ordered) / max(len(ordered), 1)
    for job, place in zip(ordered, sorted((job.submitted_s, job.id) for job in ordered), strict=True):
        job.stands_as = (use_gpu_s, *place)
    return bool(ordered)
