import time

import pytest

from apps.activity import crediting, holders
from apps.activity.attribution import Reading
from apps.fleet.models import Node


@pytest.fixture
def rounds(cluster):
    """Lets rounds of two minutes pass, in which each named node's GPUs are this active."""
    cluster.racks(4)
    cluster.policy(idle_after_s=360)

    def rounds(times=1, **percents):
        ids = dict(Node.objects.values_list("name", "id"))
        readings = [
            Reading(ids[name], gpu, percent)
            for name, each in percents.items()
            for gpu, percent in enumerate(each if isinstance(each, list) else [each] * 4)
        ]
        for _ in range(times):
            cluster.clock.shift(120)
            crediting.credit(readings, holders.current(), int(time.time()) - 120, int(time.time()))

    return rounds
