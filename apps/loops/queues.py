"""Sends wake-ups, so that a queue holds about one for each loop.

The queue itself is asked what it holds. So no record can disagree with it, and no message need expire.
"""

import json
from typing import Any

from celery import current_app
from django.dispatch import Signal
from kombu.exceptions import OperationalError

from apps.loops import outages

NEWEST_READ = 32
"""More than there are loops. An earlier release may have left a long queue."""

queued = Signal()
"""Sent whenever this process has made sure that a wake-up is in its queue."""


def send(task: str) -> None:
    """Send a wake-up, unless one is waiting already. If the broker is away, beat repeats it later."""
    try:
        if task not in waiting_in(current_app.conf.task_routes[task]["queue"]):
            current_app.send_task(task)
    except OperationalError as error:
        outages.warn("The loops are waiting for the broker", error)
    else:
        queued.send(None)


def waiting_in(queue: str) -> list[str]:
    """Return the tasks that no worker has taken from the queue yet."""
    broker: Any
    with current_app.pool.acquire(block=True) as broker:
        try:
            channel = broker.default_channel
            if broker.transport.driver_type == "memory":
                messages = channel.queues[queue].queue.copy() if queue in channel.queues else []
            else:
                messages = map(json.loads, channel.client.lrange(queue, 0, NEWEST_READ - 1))
        except (*broker.connection_errors, *broker.channel_errors) as error:
            raise OperationalError(str(error)) from error
    return [message["headers"].get("task") for message in messages]
