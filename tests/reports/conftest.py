import pytest

from apps.reports import sampling


@pytest.fixture
def watch(cluster):
    """Two racks whose history has just begun, and a way to let sampled minutes pass."""
    cluster.racks(18, 18)
    sampling.sample()

    def watch(minutes):
        for _ in range(minutes):
            cluster.clock.shift(60)
            sampling.sample()

    return watch
