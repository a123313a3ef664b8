from django.db import connection

from benchmarks.chaos.evidence import SHARED_GPUS


def shared():
    with connection.cursor() as cursor:
        return cursor.execute(SHARED_GPUS).fetchall()


def test_the_watcher_sees_two_live_launches_on_one_gpu(cluster):
    cluster.racks(1)
    first, second = cluster.submit(gpus=1), cluster.submit(gpus=1)
    assert shared() == []
    second.launches.update(gpu_mask=first.launches.get().gpu_mask)
    assert len(shared()) == 1
