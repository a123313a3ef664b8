"""One round of GPU activity, from a real Prometheus to the database: its time and the process's peak memory.

python -m benchmarks.activity [GPUS_OF_EACH_JOB [RACKS]]
"""

import resource
import sys
import time

from benchmarks.stack import sqlite_installation
from tests.activity.servers import prometheus, sample, serving

ROUNDS = 3


def measure(job_gpus: int, racks: int) -> None:
    from django.conf import settings
    from django.db import transaction
    from django.db.models import F

    from apps.activity import rounds, selectors
    from apps.activity.chart import FIRST_STEP_S, MOST_POINTS, Chart
    from apps.activity.models import JobActivity, Meter, Round
    from apps.activity.prometheus import PROFILED, SAMPLED
    from apps.clusters.view import ClusterView
    from apps.control.models import Policy
    from apps.control.reconciler.observed_jobs import record
    from apps.control.services.importing import import_fleet
    from apps.engine.others import About, OtherJob

    import_fleet("".join(f"BlockName=r{n} Nodes=r{n}-n[1-18]\n" for n in range(racks)).encode(), "benchmark")
    Policy.objects.create(idle_after_s=60)
    hosts = [f"r{rack}-n{node}" for rack in range(racks) for node in range(1, 19)]
    gpus, began_s = 4 * len(hosts), int(time.time()) - MOST_POINTS * FIRST_STEP_S

    def job(number: int) -> OtherJob:
        own = range(number * job_gpus, (number + 1) * job_gpus, 4)
        name, seats = f"ml/job{number}", tuple((hosts[gpu // 4], min(job_gpus, 4)) for gpu in own)
        return OtherJob(name, "ml", len(seats), job_gpus, None, seats, began_s, About(name, "Job", name))

    def line(metric: str, busy: float, gpu: int) -> str:
        number = gpu // job_gpus
        value = busy if number % 10 else 0
        return sample(
            metric, hosts[gpu // 4], gpu % 4, value, namespace="ml", pod=f"job{number}-{gpu // 4}-abcde"
        )

    def as_if_a_round_had_passed() -> None:
        """Give each job a nearly full chart, and let the next round come at once."""
        ranks = max(1, job_gpus // 4)
        chart = Chart(began_s + 2 * FIRST_STEP_S)
        chart.add(chart.first_s, int(time.time()) - FIRST_STEP_S, [50] * ranks)
        JobActivity.objects.update(chart=chart.pack())
        Meter.objects.update(read_s=F("read_s") - FIRST_STEP_S)
        Round.objects.all().delete()

    with transaction.atomic():
        record(ClusterView((), tuple(map(job, range(gpus // job_gpus)))))
    text = "".join(line(*kind, gpu) for kind in [(PROFILED, 0.9), (SAMPLED, 97)] for gpu in range(gpus))
    with serving(text) as exporter, prometheus(exporter, every="10s") as settings.PROMETHEUS_URL:
        time.sleep(1)  # A round ends on a whole second.
        for _ in range(ROUNDS):
            began = time.monotonic()
            rounds.run()
            took_s = time.monotonic() - began
            assert not selectors.warning(), selectors.warning()
            done = Round.objects.get()
            measured = sum(gpu_s for _, gpu_s, _ in done.jobs) // (done.end_s - done.start_s)
            idle = selectors.long_idle().count()
            print(f"{measured:,} GPUs in {len(done.jobs):,} jobs, {idle:,} of them idle: {took_s:.2f} s")
            as_if_a_round_had_passed()
    print(f"peak memory, with the set-up: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    with sqlite_installation():
        measure(int(sys.argv[1]) if len(sys.argv) > 1 else 4, int(sys.argv[2]) if len(sys.argv) > 2 else 278)
