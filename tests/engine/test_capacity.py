import pytest

from apps.engine.capacity import GpuClass, measure_rack
from apps.engine.model import Health
from tests.engine.world import World


def classes(world, slice_nodes=16):
    figures = measure_rack(world.racks["A"], slice_nodes, world.state.policy).figures
    return {name.value: gpus for name, gpus in figures.gpus.items()}, figures


@pytest.mark.parametrize(
    ("jobs", "failed", "expected", "usable", "fragmentation"),
    [
        ([], [], {"placeable": 64, "spare": 8}, 0.889, 0),
        ([16], ["a18"], {"working": 64, "spare": 4, "failed": 4}, 0.889, 0),
        ([16, 1, 1], [], {"working": 72}, 1, 0),
        ([8], [], {"working": 32, "spare": 8, "stranded": 32}, 0.444, 0.444),
        ([4], [], {"working": 16, "stranded": 56}, 0.222, 0.778),
        ([], ["a1", "a2", "a3"], {"stranded": 60, "failed": 12}, 0, 0.833),
    ],
)
def test_one_rack_at_slices_of_16(jobs, failed, expected, usable, fragmentation):
    world = World(18)
    world.fail(*failed)
    for nodes in jobs:
        world.put("A", nodes)
    gpus, figures = classes(world)
    assert gpus == expected
    assert (round(figures.usable_ratio, 3), round(figures.fragmentation, 3)) == (usable, fragmentation)


def test_a_small_rack_uses_the_largest_power_of_two_that_fits_it():
    assert classes(World(9))[0] == {"placeable": 32, "spare": 4}


def test_small_slices_keep_no_spares():
    assert classes(World(18), 4)[0] == {"placeable": 64, "stranded": 8}


def test_the_free_gpus_of_a_shared_node_are_stranded():
    world = World(18)
    world.submit(1, gpus=1)
    assert classes(world)[0] == {"working": 1, "stranded": 3, "placeable": 64, "spare": 4}


def test_each_gpu_is_in_the_first_class_that_matches():
    world = World(18)
    world.put("A", 3)
    world.fail("a1")
    world.set_health(Health.UNKNOWN, "a2")
    world.set_health(Health.SUSPECT, "a3", "a4")
    world.state.reserve(world.job(1), {0: world.nodes["a5"].whole})
    assert classes(world)[0] == {"failed": 4, "unknown": 4, "working": 4, "held": 8, "stranded": 52}


def test_a_slice_across_racks_counts_as_fragmentation():
    world = World(18, 18)
    world.state.start(world.job(2), {0: world.nodes["a1"].whole, 1: world.nodes["b1"].whole})
    _, figures = classes(world)
    assert (figures.gpus[GpuClass.SPLIT], figures.fragmentation) == (4, 4 / 72)
