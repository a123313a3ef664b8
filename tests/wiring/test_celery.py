from concurrent.futures import ThreadPoolExecutor

import celery
import pytest
import redis
from kombu.exceptions import OperationalError

from rackconsole.celery import LOOPS, app, create_app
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
