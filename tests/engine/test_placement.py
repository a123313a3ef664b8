import pytest

from tests.engine.world import World, racks_of


@pytest.mark.parametrize(
    ("running", "job", "racks"),
    [
        ({"B": 4}, {"nodes": 4}, "B"),  # Whole racks stay open.
        ({"A": 4, "B": 7}, {"nodes": 4}, "B"),  # The tightest fit.
        ({"A": 2}, {"nodes": 16}, "B"),  # A large slice prefers a rack with spares.
        ({"A": 2, "B": 3, "C": 3}, {"nodes": 16}, "A"),  # But does without.
        ({"B": 16}, {"nodes": 2, "movable": True}, "B"),  # Spares are lent,
        ({"B": 16}, {"nodes": 2, "preemptible": True}, "B"),
        ({"B": 16}, {"nodes": 2}, "A"),  # but not to a job that would keep them,
        ({"A": 18, "B": 16, "C": 18}, {"nodes": 2}, "B"),  # unless nothing else fits.
        ({"A": 14, "B": 14, "C": 7}, {"nodes": 8, "slice_nodes": 4, "movable": True}, "C"),  # Few racks.
    ],
)
def test_where_a_job_goes_in_three_racks_of_18(running, job, racks):
    world = World(18, 18, 18)
    for rack, nodes in running.items():
        world.put(rack, nodes)
    assert set(racks_of(world.submit(**job))) == set(racks)
