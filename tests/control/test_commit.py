from apps.control.decider import deciding
from apps.control.decider.commit import commit
from apps.control.decider.loading import load
from apps.engine import cycle
from apps.engine.model import Cause
from apps.formats.job.spec import JobSpec
from apps.jobs import services
from tests.cluster import ACTOR, LiveJob


def test_a_job_that_starts_and_is_moved_in_one_pass_stops_and_starts_again(cluster):
    cluster.racks(1, 1)
    job = LiveJob(cluster, services.submit(JobSpec(nodes=1, movable=True), ACTOR))
    with deciding.as_decider() as holder:
        snapshot = load()
        state = snapshot.state
        cycle.schedule(state)
        state.reserve(state.jobs[job.id], {0: state.racks[1].nodes[0].whole})
        state.stop(state.jobs[job.id], Cause.MOVE, "to make room")
        commit(snapshot, holder, ACTOR)
    cluster.settle()
    assert (job.state, job.attempt, job.on) == ("running", 2, ["b1"])
