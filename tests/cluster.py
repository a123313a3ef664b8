"""Drives the real services and loops in one process. Racks are A, B, C; their nodes are a1 to a18."""

from datetime import timedelta
from string import ascii_uppercase

from apps.backends.base import LaunchStatus, LogChunk, Phase
from apps.control.decider import deciding
from apps.control.models import Policy
from apps.control.reconciler import sync
from apps.control.services.importing import import_fleet
from apps.fleet import holds
from apps.fleet import services as fleet
from apps.fleet.models import Node, Rack
from apps.formats.job.spec import JobSpec
from apps.health import triage
from apps.health.intake import report_conditions
from apps.insight.waiting import explain
from apps.jobs import progress
from apps.jobs import services as jobs
from apps.jobs.models import Launch
from apps.jobs.selectors import placements
from apps.loops import wakeups
from apps.loops.lease import LeaseLost
from apps.loops.wakeups import LoopName

ACTOR = "test"


class ScriptedBackend:
    """Ranks run until they are stopped or the test ends them. Those in `lingering` ignore stops."""

    def __init__(self):
        self.statuses = {}
        self.attempts = []
        self.graces = {}
        self.lingering = lambda launch: False

    def launch(self, attempt, launches):
        self.attempts.append(attempt)
        for launch in launches:
            self.statuses.setdefault(launch.id, LaunchStatus(Phase.RUNNING))

    def stop(self, requests):
        for request in requests:
            self.graces[request.launch.job_id] = request.grace_s
            if not self.lingering(request.launch):
                self.end(request.launch.id, 143, signalled=True)

    def end(self, launch_id, exit_code, signalled=False):
        if self.statuses.get(launch_id, LaunchStatus(Phase.PENDING)).phase is not Phase.GONE:
            self.statuses[launch_id] = LaunchStatus(Phase.GONE, exit_code, signalled)

    def observe(self, launches):
        return self.statuses

    def sweep(self, launches, fence):
        fence()

    def logs(self, launch, offset, limit):
        text = f"attempt {launch.attempt} rank {launch.rank} on {launch.node}\n"
        return LogChunk(text[offset:], len(text))


class Cluster:
    def __init__(self, backend, clock):
        self.backend = backend
        self.clock = clock

    def racks(self, *sizes):
        lines = [
            f"BlockName={name} Nodes={name.lower()}[1-{size}]"
            for name, size in zip(ascii_uppercase, sizes, strict=False)
        ]
        import_fleet("\n".join(lines).encode(), ACTOR)

    def policy(self, **settings):
        Policy.objects.update_or_create(id=1, defaults=settings)

    def settle(self):
        """Run the loops until none is due."""
        # What sync would wake the decider for, if a test's transaction ever committed.
        news = Launch.objects.exclude(gone_at=None, misplaced="", stop_refusal="")
        news = news.values_list("id", "gone_at", "misplaced", "stop_refusal")
        for _ in range(50):
            triage.run(Policy.current().for_health())
            deciding.run(LoopName.SCHEDULE)
            before = list(news.all())
            sync.run()
            if before == list(news.all()) and not wakeups.due(deciding.STEPS):
                return
        raise AssertionError("the loops never came to rest")

    def wait(self, seconds):
        self.clock.shift(seconds)
        sync.run()
        self.settle()

    def submit(self, nodes=None, *, on=None, **spec):
        """`on` steers the job to one rack, by holding the others meanwhile."""
        others = list(Rack.objects.exclude(name=on)) if on else []
        made = [holds.hold(rack, ACTOR) for rack in others]
        job = jobs.submit(JobSpec(nodes=nodes, **spec), ACTOR)
        self.settle()
        for hold in made:
            holds.release(hold.rack, ACTOR, hold_id=hold.id)
        if made:
            self.settle()
        return LiveJob(self, job)

    def fail(self, *names):
        for name in names:
            fleet.fail(self.equipment(name), ACTOR)
        self.settle()

    def repair(self, name):
        fleet.repair(self.equipment(name), ACTOR)
        self.settle()

    def report(self, condition, *names):
        """The cluster says this of these nodes."""
        conditions = {self.equipment(name).id: condition for name in names}
        report_conditions(conditions, Policy.current().for_health())
        self.settle()

    def hold(self, name, **window):
        hold = holds.hold(self.equipment(name), ACTOR, **window)
        self.settle()
        return hold

    def equipment(self, name):
        return Node.objects.filter(name=name).first() or Rack.objects.get(name=name)


class LiveJob:
    """A job whose fields are read afresh each time."""

    def __init__(self, cluster, row):
        self.cluster = cluster
        self.row = row

    def __getattr__(self, name):
        self.row.refresh_from_db()
        return getattr(self.row, name)

    @property
    def on(self):
        return [place["node"] for place in placements([self.row])[self.row.id]]

    @property
    def racks(self):
        return "".join(place["rack"] for place in placements([self.row])[self.row.id])

    @property
    def waiting(self):
        self.row.refresh_from_db()
        return explain([self.row])[self.row.id]

    @property
    def launches(self):
        return Launch.objects.filter(attempt__job=self.row)

    def linger(self, *nodes):
        """Its ranks, or just those on these nodes, outlast any stop until `exit` ends them."""
        others = self.cluster.backend.lingering
        self.cluster.backend.lingering = lambda launch: (
            others(launch) or (launch.job_id == self.row.id and (not nodes or launch.node in nodes))
        )

    def exit(self, code, **which):
        for launch in self.launches.filter(**which):
            self.cluster.backend.end(launch.id, code, signalled=bool(launch.cause))
        self.cluster.settle()

    def cancel(self):
        jobs.cancel(self.row, ACTOR)
        self.cluster.settle()

    def saved(self):
        for attempt in self.row.attempts.filter(ended_at=None):
            progress.checkpoint(attempt, timedelta.max)


def replaced():
    """The fence of a worker whose lease has gone to another."""
    raise LeaseLost


def names(prefix, first, last):
    return [f"{prefix}{number}" for number in range(first, last + 1)]
