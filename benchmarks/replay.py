"""The time to replay a recorded month, from the request to the stored result.

python -m benchmarks.replay [RACKS] [DAYS]
"""

import resource
import sys
import time
from datetime import timedelta

from apps.simulator.comparison import play
from apps.simulator.generate import Kind, generate
from apps.simulator.scenario import Ending
from benchmarks.stack import sqlite_installation


def record(racks: int, days: int) -> None:
    """Store a mixed load as an observer would have seen it run under the block rule."""
    from django.utils import timezone

    from apps.control.services.importing import import_fleet
    from apps.engine.others import OtherJob
    from apps.fleet.models import Node, Outage
    from apps.jobs.models import Attempt, Job

    import_fleet("".join(f"BlockName=r{n} Nodes=r{n}-n[1-18]\n" for n in range(racks)).encode(), "benchmark")
    scenario = generate(Kind.MIXED, racks=racks, days=days)
    runs, nodes = play(scenario, "block").runs, list(Node.objects.all())
    began = timezone.now() - timedelta(days=days)
    Node.objects.update(installed_at=began)
    jobs: dict[str, Job] = {}
    attempts = []
    for run in runs:
        asked, size = run.job, {"nodes": run.job.nodes, "slice_nodes": run.job.slice_nodes}
        job = jobs.setdefault(asked.id, Job(origin="observed", gpus=4 * asked.nodes, **size))
        job.submitted_at, job.attempt = began + timedelta(seconds=asked.submit_s), job.attempt + 1
        job.seen = OtherJob(asked.id, "", job.nodes, job.gpus, job.slice_nodes).as_data()
        ended_at = None if run.ending is Ending.CUT_OFF else began + timedelta(seconds=run.end_s)
        job.finished_at = ended_at if run.ending is Ending.DONE else None
        times = {"started_at": began + timedelta(seconds=run.start_s), "ended_at": ended_at}
        seen_on = [(nodes[node].name, 4) for node in run.nodes]
        attempts.append(Attempt(job=job, number=job.attempt, seen_on=seen_on, **times))
    Job.objects.bulk_create(jobs.values())
    Attempt.objects.bulk_create(attempts)
    Outage.objects.bulk_create(
        Outage(
            node=nodes[fault.node],
            started_at=began + timedelta(seconds=fault.down_s),
            ended_at=began + timedelta(seconds=fault.up_s),
        )
        for fault in scenario.faults
    )


def measure(days: int) -> None:
    from apps.replays import running, services
    from apps.replays.findings import table_of

    began_s, cpu_s = time.monotonic(), time.process_time()
    replay = services.ask("benchmark", days)
    running.run()
    took_s, cpu_s = time.monotonic() - began_s, time.process_time() - cpu_s
    child = resource.getrusage(resource.RUSAGE_CHILDREN)
    replay.refresh_from_db()
    assert replay.findings
    for row in table_of(replay.findings):
        print(*row, sep=" | ")
    print(replay.findings["sentence"], replay.findings["control"], sep="\n")
    print(
        f"{replay.findings['jobs']:,} jobs and {replay.findings['faults']} faults in {took_s:.1f} s. "
        f"CPU time: {child.ru_utime + child.ru_stime:.1f} s in the child, {cpu_s:.2f} s in the worker."
    )


if __name__ == "__main__":
    racks, days = [*map(int, sys.argv[1:]), *(64, 30)[len(sys.argv) - 1 :]]
    with sqlite_installation():
        record(racks, days)
        measure(days)
