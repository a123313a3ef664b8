"""Writes and reads a placement as JSON. Names are kept beside ids, so that an old plan still reads."""

from collections.abc import Mapping
from typing import TypedDict

from apps.engine.model import Node, Seat, Seats


class StoredSeat(TypedDict):
    rank: int
    node_id: int
    node: str
    rack: str
    gpu_mask: int


def dump(seats: Seats) -> list[StoredSeat]:
    return [
        StoredSeat(rank=rank, node_id=node.id, node=node.name, rack=node.rack.name, gpu_mask=gpus)
        for rank, (node, gpus) in sorted(seats.items())
    ]


def parse(stored: list[StoredSeat], nodes: Mapping[int, Node]) -> Seats:
    return {seat["rank"]: Seat(nodes[seat["node_id"]], seat["gpu_mask"]) for seat in stored}
