import gc
from datetime import UTC, datetime

import pytest
import time_machine
from celery import current_app
from hypothesis import settings as hypothesis_settings

from apps.clock import _Seen
from apps.control.decider import kept
from apps.control.reconciler import sync
from apps.control.reconciler.launching import Launcher
from apps.control.reconciler.live import LiveLaunches
from apps.loops import queues
from tests.cluster import Cluster, ScriptedBackend
from tests.harness import Console

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    """Or the collector scans Django and every test, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    """Forget what the loops keep in memory. In each test's database, the same ids come again."""
    monkeypatch.setattr(kept, "for_deciding", kept.Keeper().lent)
    monkeypatch.setattr(kept, "for_reading", kept.Keeper().lent)
    monkeypatch.setattr(sync, "_launches", LiveLaunches())
    monkeypatch.setattr(sync, "_launcher", Launcher())


@pytest.fixture
def sent_tasks(monkeypatch):
    """No worker listens in these tests, so wake-ups are collected and not sent."""
    sent = []
    monkeypatch.setattr(current_app._get_current_object(), "send_task", sent.append)
    monkeypatch.setattr("apps.loops.turns.TURN_S", 10)  # Nor would one carry on where a turn left off.
    monkeypatch.setattr(queues, "waiting_in", lambda queue: [])  # Other tests leave theirs in the broker.
    return sent


@pytest.fixture
def cluster(db, sent_tasks, monkeypatch):
    """The real services, loops and database, with a clock and ranks that the test controls."""
    backend = ScriptedBackend()
    monkeypatch.setattr("apps.clock._seen", _Seen())
    monkeypatch.setattr("apps.jobs.backend.get_backend", lambda: backend)
    with time_machine.travel(datetime(2030, 1, 1, tzinfo=UTC), tick=False) as clock:
        yield Cluster(backend, clock)


@pytest.fixture
def console(tmp_path):
    """The real command, in a folder of its own."""
    with Console(tmp_path) as console:
        yield console
