"""The CPU that all processes use together while nothing changes."""

import time
from collections import Counter
from contextlib import suppress
from random import Random

import psutil

from apps.audit.models import Event
from apps.jobs.models import Job, JobState, Launch, LaunchState
from apps.loops.pulse import pulses
from benchmarks import workload
from benchmarks.stack import loops, web
from rackconsole.celery import QUEUES
from tests.servers import eventually

STILL_FOR_S = 10
MEASURED_S = 60
"""A whole period of the loops that run once a minute."""


def measure() -> None:
    random = Random(1)
    workload.empty_fleet()
    workload.queue_mixed_jobs(workload.WAITING, random)
    with web(), loops():
        eventually(Launch.objects.exists, every_s=1)
        eventually(_is_still, timeout_s=600)
        workload.queue_mixed_jobs(Job.objects.exclude(state=JobState.QUEUED).count(), random)
        eventually(_is_still, timeout_s=600)
        workload.analyze()
        events, before_s, began_s = Event.objects.count(), _cpu_s(), time.monotonic()
        time.sleep(MEASURED_S)
        used_s, taken_s = _cpu_s() - before_s, time.monotonic() - began_s
        assert Event.objects.count() == events, "something was decided meanwhile"
        assert all(loop.is_running for loop in pulses()), "a loop was not running"
    launches = Launch.objects.filter(state=LaunchState.RUNNING).count()
    print(f"At rest, with {launches:,} launches on {workload.describe()}:")
    shares = ", ".join(f"{name} {cpu_s / taken_s:.1%}" for name, cpu_s in used_s.most_common())
    print(f"  {used_s.total() / taken_s:.1%} of a core ({shares})")


def _is_still() -> bool:
    events = Event.objects.count()
    time.sleep(STILL_FOR_S)
    changing = Launch.objects.filter(gone_at=None).exclude(state=LaunchState.RUNNING)
    return Event.objects.count() == events and not changing.exists()


def _cpu_s() -> Counter[str]:
    """Return the CPU time of every process that this one started, and of their ended children, by role."""
    used_s: Counter[str] = Counter()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            roles = [word for word in process.cmdline() if word in (*QUEUES, "beat", "gunicorn")]
            used_s[roles[0] if roles else process.name()] += sum(process.cpu_times()[:4])
    return used_s
