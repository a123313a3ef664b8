"""A state that is kept in memory, and told only the news, decides as one that was just loaded."""

from collections import Counter

import pytest

from apps.control.decider import deciding
from apps.control.decider.commit import commit
from apps.control.decider.job_rows import engine_job, history_line
from apps.control.decider.loading import load
from apps.control.reconciler import sync
from apps.engine import actions, cycle
from apps.engine.model import Outcome
from tests.cluster import ACTOR
from tests.control.test_storm import Storm

NODE_NEWS = ("health", "held", "stuck", "vacate_s", "evict_s")


def tell_news(kept, loaded):
    """Pass on only what comes from outside: the time, nodes, new jobs, cancels and exits."""
    state, fresh = kept.state, loaded.state
    state.now_s, state.observed_s = fresh.now_s, fresh.observed_s
    for node_id, node in kept.nodes.items():
        for name in NODE_NEWS:
            setattr(node, name, getattr(loaded.nodes[node_id], name))
    state.nodes_changed(kept.nodes.values())
    for job in [job for job in state.queue if job.id not in fresh.jobs]:
        state.finish(job, Outcome.CANCELLED)
    for job_id, told in fresh.jobs.items():
        if job_id not in state.jobs:
            state.submit(engine_job(loaded.job_rows[job_id], kept.teams[None]))
        job = state.jobs[job_id]
        if told.cancelled:
            job.ends_because = told.ends_because
            state.cancel(job)
        if told.exits:
            state.report_exits(job, told.exits)
    state.take_actions()


def described(decided):
    def seats(held):
        return {rank: (node.name, gpus) for rank, (node, gpus) in held.items()}

    return [
        (type(it).__name__, it.job.id, history_line(it), seats(it.job.seats), seats(it.job.next_seats))
        if isinstance(it, actions.JobAction)
        else (type(it).__name__, [(move.job.id, move.step, seats(move.seats)) for move in it.plan.moves])
        for it in decided
    ]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_a_kept_state_and_a_loaded_one_decide_alike(cluster, seed):
    storm = Storm(cluster, seed)
    happenings = [storm.submit] * 6 + [storm.exit] * 3 + [storm.fail, storm.repair] * 2
    happenings += [storm.cancel, storm.hold, storm.release]
    kept, seen = load(), Counter()
    for _ in range(120):
        storm.random.choice(happenings)()
        cluster.clock.shift(storm.random.choice([1, 5, 30]))
        sync.run()
        loaded = load()
        tell_news(kept, loaded)
        cycle.decide(kept.state)
        cycle.decide(loaded.state)

        decided = described(kept.state.take_actions())
        assert decided == described(loaded.state.actions)
        seen.update(kind for kind, *_ in decided)
        with deciding.as_decider() as holder:
            commit(loaded, holder, ACTOR)
        sync.run()
    assert seen.keys() >= {"Start", "Stop", "Release", "Finish", "Note"}
