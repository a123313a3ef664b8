"""Compares a kept snapshot with one that was just loaded, field by field and index by index."""

from dataclasses import fields

from apps.control.decider import kept, loading
from apps.engine.model import Job, Node, Rack, Team


def check_every_refresh(monkeypatch):
    """Have each refresh that succeeds compared with a full load. Returns the list of their outcomes."""
    outcomes = []

    def refresh(snapshot):
        outcomes.append(loading.refresh(snapshot))
        if outcomes[-1]:
            ours, theirs = described(snapshot), described(loading.load(snapshot.now))
            for part in theirs:
                assert ours[part] == theirs[part], f"the kept state differs in {part}"
        return outcomes[-1]

    monkeypatch.setattr(kept, "refresh", refresh)
    return outcomes


def described(snapshot):
    state = snapshot.state
    indexes = [
        "queue",
        "running",
        "unsettled",
        "expecting",
        "sharers",
        "checks",
        "reservation_passers",
        "overspent_moves",
        "troubled_racks",
    ]
    indexes += ["preemptible_nodes", "flagged_nodes", "windows", "holds", "idle_nodes", "actions"]
    return {
        "jobs": sorted(state.jobs),
        **{f"job {job.id}": _whole(job) for job in state.jobs.values()},
        **{f"node {node.name}": _whole(node) for node in snapshot.nodes.values()},
        **{f"rack {rack.name}": _whole(rack, but="memo") for rack in state.racks},
        **{f"team {team.name}": _whole(team) for team in snapshot.teams.values()},
        **{name: _plain(getattr(state, name)) for name in indexes},
        "plans": [(_whole(plan, but="moves"), list(map(_whole, plan.moves))) for plan in state.plans],
        "time limits": {
            (at_s, job_id) for at_s, job_id in state.time_limits if _is_its_limit(state, job_id, at_s)
        },
        "rows": snapshot.job_rows,
        "clock": (state.now_s, state.observed_s, state.expects_alerts, state.policy),
    }


def _is_its_limit(state, job_id, at_s):
    return job_id in state.jobs and state.jobs[job_id].running and state.jobs[job_id].ends_s == at_s


def _whole(thing, but=""):
    return {field.name: _plain(getattr(thing, field.name)) for field in fields(thing) if field.name != but}


def _plain(value):
    """Put ids in place of the engine's objects, which are equal only to themselves."""
    match value:
        case Job() | Node() | Rack():
            return value.id
        case Team():
            return value.name
        case dict():
            return {_plain(key): _plain(each) for key, each in value.items()}
        case set() | frozenset():
            return frozenset(map(_plain, value))
        case list() | tuple():
            return tuple(map(_plain, value))
    return value
