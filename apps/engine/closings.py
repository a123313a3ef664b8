"""The windows in the order in which they close to a job, so that its nodes are found by bisection."""

from bisect import bisect_left
from math import inf

from apps.engine.maintenance import can_move_before, end_s
from apps.engine.model import Job
from apps.engine.node_sets import NodeSet
from apps.engine.state import State


class Closings:
    """When each group of nodes closes to one team's guaranteed jobs, or to all preemptible ones."""

    def __init__(self, state: State, job: Job) -> None:
        windows = sorted(state.windows, key=lambda window: window.closes_s(job))
        self.times_s = [window.closes_s(job) for window in windows]
        self.groups = [state.windows[window] for window in windows]

    def count_closed(self, state: State, job: Job, ends_s: float) -> int:
        """Count the groups that are closed to the job if it ends then. They are the first so many."""
        run_into = bisect_left(self.times_s, ends_s)
        if not job.yields:
            return run_into
        return bisect_left(self.times_s, True, hi=run_into, key=lambda it: can_move_before(state, job, it))


def still_open(state: State, job: Job, nodes: NodeSet) -> NodeSet:
    """Leave out the nodes whose windows are closed to the job."""
    closings = _closings_for(state, job)
    return nodes.without(*closings.groups[: closings.count_closed(state, job, end_s(state, job))])


def ends_with_the_same_nodes(state: State, job: Job) -> tuple[float, float]:
    """Return the times after which, and by which, the job could end and have the same nodes open to it."""
    closings = _closings_for(state, job)
    closed = closings.count_closed(state, job, end_s(state, job))
    most_closed = closings.count_closed(state, job, inf)
    after_s = closings.times_s[closed - 1] if closed else -inf
    by_s = closings.times_s[closed] if closed < most_closed else inf
    return after_s, by_s


def _closings_for(state: State, job: Job) -> Closings:
    key = (Closings, None if job.preemptible else job.team.name)
    closings: Closings | None = state.windows_memo.get(key)
    if closings is None:
        closings = state.windows_memo[key] = Closings(state, job)
    return closings
