import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from queue import SimpleQueue
from types import SimpleNamespace

import celery
import pytest
import redis
import time_machine
from celery.exceptions import Ignore
from kombu.exceptions import OperationalError

from apps.loops import queues
from rackconsole.celery import LOOPS, QUEUES, Scheduler, app, create_app
from tests.servers import free_port, private_redis


def test_every_thread_sends_through_our_app():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: celery.current_app.conf).result() is app.conf


def test_every_loop_is_a_task_and_every_task_a_loop():
    app.loader.import_default_modules()

    assert {name for name in app.tasks if not name.startswith("celery.")} == {loop.task for loop in LOOPS}


@pytest.mark.parametrize("demo", [False, True])
def test_beat_plays_the_demo_only_when_asked(settings, demo):
    settings.DEMO = demo

    assert ("demo" in create_app().conf.beat_schedule) == demo


def test_a_send_is_refused_while_redis_is_down_and_works_once_it_is_back(settings):
    port = free_port()
    settings.CELERY_BROKER_URL = f"redis://127.0.0.1:{port}/0"

    with create_app() as sender:
        for _ in range(2):
            with private_redis(port) as url, redis.Redis.from_url(url) as broker:
                sender.send_task("schedule")
                assert broker.llen("decisions") == 1
            with pytest.raises(OperationalError):
                sender.send_task("schedule")


def test_a_wake_up_that_was_taken_needs_no_redis_to_be_acknowledged(settings):
    with ExitStack() as later:
        with private_redis() as settings.CELERY_BROKER_URL:
            sender = later.enter_context(create_app())
            sender.send_task("schedule")
            message = later.enter_context(sender.connection_for_read()).default_channel.basic_get("decisions")
        message.ack()
    assert message.acknowledged


@pytest.fixture(params=["memory", "redis"])
def sender(request, settings, monkeypatch):
    """The app, with empty queues that no worker reads."""
    with private_redis() if request.param == "redis" else nullcontext("") as url:
        settings.CELERY_BROKER_URL = url
        with create_app() as sender, sender.connection_for_write() as broker:
            monkeypatch.setattr(queues, "current_app", sender)
            for queue in QUEUES:
                broker.default_channel.queue_purge(queue)
            yield sender


def test_wake_ups_merge_while_no_worker_takes_them_and_a_lost_one_is_sent_again(sender):
    for _ in range(5):
        for task in ["schedule", "triage", "recover"]:
            queues.send(task)
    assert sorted(queues.waiting_in("decisions")) == ["recover", "schedule", "triage"]

    with sender.connection_for_write() as broker:
        assert broker.default_channel.queue_purge("decisions") == 3
    queues.send("triage")
    assert queues.waiting_in("decisions") == ["triage"]


@pytest.mark.parametrize("step_s", [-600, 600])
def test_beat_keeps_its_periods_when_the_clock_steps(monkeypatch, step_s):
    sent, now_s = [], 0
    monkeypatch.setattr(queues, "send", sent.append)
    monkeypatch.setattr("rackconsole.celery.time", SimpleNamespace(monotonic=lambda: now_s))
    beat = Scheduler(app)
    now_s += beat.tick()
    with time_machine.travel(time.time() + step_s):
        while now_s < 10:
            now_s += beat.tick()
    assert [sent.count(task) for task in ["sync", "recover", "schedule", "prune"]] == [10, 5, 2, 1]


@pytest.mark.parametrize(("served", "is_beside"), [(["slow"], False), (QUEUES, True)])
def test_a_slow_task_holds_a_worker_only_if_that_serves_no_other_queue(served, is_beside):
    threads = SimpleQueue()
    with create_app() as worker:
        worker.amqp.queues.select(served)

        @worker.task(shared=False)
        def task():
            threads.put(threading.current_thread())

        task.push_request(delivery_info={"routing_key": "slow"})
        with suppress(Ignore):
            task()
        assert (threads.get(timeout=60) is not threading.current_thread()) == is_beside
