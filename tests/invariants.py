"""What must hold of any state, checked from the jobs' seats and not from the engine's indexes."""

from collections import Counter

from apps.engine.capacity import GpuClass, measure_rack


def check(state):
    owners, next_owners = Counter(), Counter()
    for job in state.jobs.values():
        for seats, tally in ((job.seats, owners), (job.next_seats, next_owners)):
            tally.update(
                (node, bit) for node, mask in seats.values() for bit in range(node.gpus) if mask >> bit & 1
            )
        placement = job.seats | job.next_seats
        is_whole = sorted(placement) == list(range(job.nodes))
        # A steered job's own cluster may take some of its ranks away, or add to them.
        may_be_partial = (job.cause and not job.next_seats) or (job.is_steered and job.running)
        assert is_whole or not placement or may_be_partial, f"{job} is a partial gang"
        assert all(rank < job.nodes for rank in placement), f"{job} has a rank beyond its size"
        assert len({node for node, _ in placement.values()}) == len(placement), (
            f"{job} has two ranks on a node"
        )
        for seats in (job.seats, placement):
            slices = {(rank // job.slice_nodes, node.rack) for rank, (node, _) in seats.items()}
            assert len(slices) == len({index for index, _ in slices}), f"{job} has a split slice"
        assert (job in state.queue) == (not placement and not job.waits_on)
    assert max(owners.values(), default=1) == 1, "a GPU has two owners"
    assert max(next_owners.values(), default=1) == 1, "a GPU has two next owners"

    claimed = {node for node, _ in owners | next_owners}
    for rack in state.racks:
        assert rack.idle == [node for node in rack.nodes if node.takes_work and node not in claimed]
        assert rack in state.everywhere.census().racks_by_idle[len(rack.idle)]
        gpus = measure_rack(rack, state.slice_nodes, state.policy).figures.gpus
        assert sum(gpus[name] for name in GpuClass) == sum(node.gpus for node in rack.nodes)
