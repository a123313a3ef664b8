"""The cluster that `demo --observe` watches: the simulator's world, under the block rule."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil
from random import Random
from threading import Lock

from django.utils import timezone

from apps.clusters.view import ClusterView, Ending
from apps.demo import workload
from apps.engine.model import Outcome
from apps.engine.others import About, OtherJob
from apps.engine.sizing import NVL72_GPUS_PER_NODE, NVL72_NODES, power_of_two_within
from apps.formats.job.spec import JobSpec
from apps.reports.tiers import DAY_S, HOUR_S, MINUTE_S
from apps.simulator import scenario
from apps.simulator.baselines import Block
from apps.simulator.world import Request, World

FOREVER_S = 2**40
STARTUP_S = 30
SLICE_NODES = power_of_two_within(NVL72_NODES)
BRIEF_JOB_EVERY_S = 20
MOST_BRIEF_JOBS = 3
LULL_S = 3 * HOUR_S
"""No jobs come for this long before the demo opens, which leaves idle nodes scattered."""
TIME_TO_READ_ADVICE_S = 10 * MINUTE_S
ASKS_FOR_NO_RACK_ONE_IN = 3


class _Scheduler(Block):
    """The block rule, on a cluster where some owners of jobs smaller than a slice do not ask for a rack."""

    def submit(self, request: Request) -> None:
        forgot = request.nodes < SLICE_NODES and request.number % ASKS_FOR_NO_RACK_ONE_IN == 0
        super().submit(request._replace(slice_nodes=1) if forgot else request)


class SimulatedCluster:
    """Answers surveys, which is all that observe mode asks of a cluster. It keeps time with the console."""

    def __init__(self, racks: int, began_s: int, opens_s: int) -> None:
        # Its scheduler would mix two types of GPU in one job.
        self.nodes = tuple(replace(node, gpu_type="GB200") for node in workload.fleet(racks))
        self.began_s, self.opens_s = began_s, opens_s
        self._random, self._lock = Random(1), Lock()
        empty = scenario.Scenario("demo", (NVL72_NODES,) * racks, (), (), FOREVER_S, startup_s=STARTUP_S)
        self._scheduler = _Scheduler(empty)
        self._world = World(empty, self._scheduler)
        self._jobs: dict[str, tuple[int, OtherJob]] = {}
        """The unfinished jobs by uid: each one's number in the world, and how it looks while it waits."""
        self._endings: dict[str, Ending] = {}
        self._due_s: dict[Callable[[], int], int] = {
            self._submit_the_usual: began_s,
            self._submit_what_must_wait: opens_s - 4 * MINUTE_S,
            self._submit_a_brief_job: opens_s,
        }

    def survey(self) -> ClusterView:
        """Return the cluster as it is now, with the jobs that have ended since the last survey."""
        with self._lock:
            view = self.view_at(_now_s())
            endings, self._endings = self._endings, {}
        return replace(view, endings=endings)

    def view_at(self, time_s: int) -> ClusterView:
        self._run_until(time_s)
        nodes = list(self.nodes)
        for index in +self._world.faults_in_force:
            nodes[index] = replace(nodes[index], blocked_by="cordoned by someone else")
        jobs = []
        for number, job in self._jobs.values():
            run = self._world.running.get(number)
            jobs.append(self._seated(job, run.nodes, run.start_s) if run else job)
        return ClusterView(tuple(nodes), tuple(jobs))

    def take_down(self, name: str, *, for_s: int) -> None:
        """Cordon a node from now. The job that was on it starts again from its last checkpoint."""
        index = [node.name for node in self.nodes].index(name)
        with self._lock:
            self._run_until(_now_s())
            self._world.add_fault(scenario.Fault(index, self._world.now_s, self._world.now_s + for_s))

    def _run_until(self, time_s: int) -> None:
        while self._due_s[submit := min(self._due_s, key=self._due_s.__getitem__)] <= time_s:
            self._play_to(self._due_s[submit])
            self._due_s[submit] = submit()
        self._play_to(time_s)

    def _play_to(self, time_s: int) -> None:
        self._world.run_until(max(time_s, self._world.now_s))
        for run in self._world.runs:
            number, job = self._jobs[run.job.id]
            if run.ending is scenario.Ending.DONE:
                del self._jobs[job.uid]
                self._endings[job.uid] = self._ending(self._seated(job, run.nodes, run.start_s), run.end_s)
            else:
                about = replace(job.about, restarts=job.about.restarts + 1)
                self._jobs[job.uid] = number, replace(job, since_s=run.end_s, about=about)
        self._world.runs.clear()

    def _ending(self, job: OtherJob, at_s: int) -> Ending:
        if self._random.random() < workload.ERROR_SHARE:
            return Ending(Outcome.FAILED, at_s, "a pod exited with code 1", job)
        return Ending(Outcome.SUCCEEDED, at_s, "", job)

    def _seated(self, job: OtherJob, nodes: tuple[int, ...], since_s: int) -> OtherJob:
        seats = tuple((self.nodes[index].name, NVL72_GPUS_PER_NODE) for index in nodes)
        return replace(job, seats=seats, since_s=since_s)

    # Each of these returns when it is next due.

    def _submit_the_usual(self) -> int:
        now_s = self._world.now_s
        if self.opens_s - LULL_S < now_s < self.opens_s:
            return self.opens_s + TIME_TO_READ_ADVICE_S
        wanted = sum(job.nodes for _, job in self._jobs.values())
        for spec, work_s in workload.arrivals(self._random, len(self.nodes), wanted, now_s - self.began_s):
            self._submit(spec, ceil(work_s))
        return now_s + self._random.randrange(5 * MINUTE_S, 35 * MINUTE_S)

    def _submit_what_must_wait(self) -> int:
        slices = self._scheduler.state.everywhere.census().slices_that_fit(SLICE_NODES) + 1
        nodes = min(slices, len(self.nodes) // NVL72_NODES) * SLICE_NODES
        self._submit(JobSpec(name="pretrain-next", team="pretraining", nodes=nodes), DAY_S)
        return FOREVER_S

    def _submit_a_brief_job(self) -> int:
        """Give a visitor something to watch: the usual jobs last for hours."""
        if sum(job.about.title.startswith("smoke-test") for _, job in self._jobs.values()) < MOST_BRIEF_JOBS:
            team = self._random.choice(list(workload.TEAMS))
            spec = JobSpec(name=f"smoke-test-{len(self._world.jobs)}", team=team, nodes=1)
            self._submit(spec, self._random.randrange(10, MINUTE_S))
        return _now_s() + BRIEF_JOB_EVERY_S

    def _submit(self, spec: JobSpec, work_s: int) -> None:
        number, now_s, nodes = len(self._world.jobs), self._world.now_s, spec.nodes or 1
        title = f"{spec.name.rpartition('-')[0]}-{number + 1}"  # A cluster's names are unique.
        name, user, slice_nodes = f"{spec.team}/{title}", workload.user_of(spec), min(nodes, SLICE_NODES)
        about = About(name, "JobSet" if nodes > 1 else "Job", name, title, spec.team, user, now_s)
        job = OtherJob(name, spec.team, nodes, nodes * NVL72_GPUS_PER_NODE, slice_nodes, (), now_s, about)
        self._jobs[name] = number, job
        self._world.add_job(
            scenario.Submission(
                id=name,
                submit_s=now_s,
                nodes=nodes,
                slice_nodes=slice_nodes,
                work_s=work_s,
                limit_s=spec.time_limit_s or work_s,
                checkpoint_s=workload.CHECKPOINT_EVERY_S,
                movable=False,
                preemptible=False,
            )
        )


def _now_s() -> int:
    return int(timezone.now().timestamp())
