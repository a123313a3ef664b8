"""Finds the cheapest stops and moves that open room. Preemption, recovery and defragmentation all use it.

This is bin packing, so it is searched and not solved. One round places the wanted slices, then whatever
they displaced, largest first. A piece that fits nowhere displaces smaller ones in turn. Later rounds shake
the costs and shun the sizes that proved hard to place, and the cheapest round wins. A split slice
leaves all its racks at once, and lands in one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from heapq import heappop, heappush
from math import inf
from random import Random
from typing import NamedTuple

from apps.engine.eligibility import clear_for_movers, nodes_for
from apps.engine.eviction import Piece, Rule, Terms, cheapest_cover, most_nodes_freed, pieces_in
from apps.engine.model import Job, Move, Node, Plan, Rack, Seat, Seats
from apps.engine.node_sets import NodeSet
from apps.engine.state import State

RACKS_COMPARED = 16
"""Each choice is among this many of the emptiest racks that could serve."""
SHAKE = 0.6


class Offer(NamedTuple):
    piece: Piece
    cost_gpu_s: float
    must_land: bool


class Planner:
    def __init__(
        self,
        state: State,
        rule: Rule,
        nodes: NodeSet,
        *,
        avoid: Container[Rack] = (),
        moves: bool = True,
        most_movers: float = inf,
        penalty_gpu_s: float = 0,
    ) -> None:
        """Set up a search. Pass `moves=False` if the rule only evicts, so that most racks are skipped."""
        self.state = state
        self.rule = rule
        self.moves = moves
        self.most_movers = most_movers
        self.penalty_gpu_s = penalty_gpu_s
        self.targets = clear_for_movers(state, nodes) if moves else nodes
        # Movers may land in other racks than those that are being opened.
        self._landing = clear_for_movers(state, state.everywhere) if moves else nodes
        self.room = {rack: len(self._free_in(rack)) for rack in self._landing.racks if rack not in avoid}
        self._racks_for: dict[NodeSet, set[Rack]] = {}
        self._terms: dict[Job, Terms | None] = {}
        self._offers: dict[Rack, list[Offer]] = {}

    def open_slices(self, slice_nodes: int, slices: int, rounds: int) -> Plan | None:
        """Find a plan after which this many slices fit, counting those that already do."""
        return self._search(slice_nodes, slices, None, rounds)

    def empty_rack(self, rack: Rack, rounds: int) -> Plan | None:
        tenants = {job for node in rack.nodes for job in node.owners if job.cause is None}
        offered = {job for offer in self.offers(rack) for job in offer.piece.jobs}
        if rack not in self.room or tenants - offered or any(node.next_owners for node in rack.nodes):
            return None
        return self._search(rack.usable, 1, rack, rounds)

    def offers(self, rack: Rack) -> list[Offer]:
        offers = self._offers.get(rack)
        if offers is None:
            offers = self._offers[rack] = []
            for piece in pieces_in(rack):
                if len(frees := self._counted(rack, piece.frees)) < len(piece.frees):
                    piece = replace(piece, frees=frees)
                if piece.elsewhere:
                    counted = [
                        it for it in piece.elsewhere if it.rack in self.room and self._counted(it.rack, [it])
                    ]
                    piece = replace(piece, elsewhere=counted)
                cost_gpu_s, must_land = 0.0, False
                for job in piece.jobs:
                    if job not in self._terms:
                        self._terms[job] = self.rule(job)
                    if (terms := self._terms[job]) is None:
                        break
                    cost_gpu_s += terms.cost_gpu_s + self.penalty_gpu_s
                    must_land |= terms.must_land
                else:
                    if not must_land and offers and offers[-1].piece.jobs == piece.jobs:
                        # A job that returns to the queue leaves with all its slices, for one price.
                        piece = replace(piece, frees=offers.pop().piece.frees + piece.frees)
                    offers.append(Offer(piece, cost_gpu_s, must_land))
        return offers

    def racks_for(self, piece: Piece) -> Container[Rack]:
        """Return the racks where a piece may land, since it may use any node that it could get there."""
        sets = {nodes_for(self.state, job) for job in piece.jobs} - {self.state.everywhere}
        for nodes in sets - self._racks_for.keys():
            self._racks_for[nodes] = {
                rack
                for rack, members in nodes.racks.items()
                if members is None
                or all(node in members for node in self._counted(rack, rack.nodes) if node.takes_work)
            }
        return set.intersection(*(self._racks_for[nodes] for nodes in sets)) if sets else self.room

    def _counted(self, rack: Rack, nodes: list[Node]) -> list[Node]:
        return (self.targets if rack in self.targets.racks else self._landing).among(rack, nodes)

    def _free_in(self, rack: Rack) -> list[Node]:
        return self._counted(rack, rack.idle + rack.vacating)

    def _search(
        self, slice_nodes: int, slices: int, emptied: Rack | None, rounds: int, *, gathers: bool = True
    ) -> Plan | None:
        random = Random(0)
        shunned: defaultdict[int, float] = defaultdict(lambda: 1.0)
        best, best_cost, has_gathered = None, inf, False
        for number in range(rounds):
            packing = _Packing(self, shunned, random if number else None, gathers=gathers)
            is_open = packing.open(slice_nodes, slices, emptied)
            unplaced_size = packing.land_the_displaced() if is_open else 0
            has_gathered |= bool(packing.gathered)
            if not is_open:
                if not number:
                    break
            elif unplaced_size:
                shunned[unplaced_size] *= 2
            elif (cost := sum(self._cost(job) + self.penalty_gpu_s for job in packing.jobs())) < best_cost:
                best, best_cost = packing, cost
                if not cost:
                    break
        if not best and has_gathered and not emptied:
            # A split slice is tempting to move and hard to land, and must not hide a plan that leaves it be.
            return self._search(slice_nodes, slices, emptied, rounds, gathers=False)
        return self._seat(best, slice_nodes) if best else None

    def _cost(self, job: Job) -> float:
        terms = self._terms[job]
        return terms.cost_gpu_s if terms else inf

    def _seat(self, packing: _Packing, slice_nodes: int) -> Plan:
        """Turn counts into nodes. Movers get idle nodes first, so that they wait for nobody."""
        pools: dict[Rack, list[Node]] = {}

        def take(rack: Rack, count: int) -> list[Node]:
            if rack not in pools:
                freed = [node for piece in packing.displaced if piece.rack is rack for node in piece.frees]
                freed += [
                    it for piece in packing.displaced for it in piece.elsewhere or () if it.rack is rack
                ]
                pools[rack] = self._free_in(rack) + freed
            taken, pools[rack] = pools[rack][:count], pools[rack][count:]
            return taken

        seats: dict[Job, Seats] = {}
        # Last displaced, first moved: it is leaving nodes that an earlier one needs.
        for piece, rack in reversed(packing.displaced.items()):
            nodes = take(rack, len(piece.ranks)) if rack else []
            for job in piece.jobs:
                terms = self._terms[job]
                if terms and terms.must_land:
                    seats[job] = seats.get(job, job.seats) | _reseat(job, piece.ranks, nodes)
                else:
                    seats[job] = {}
        room = [node for rack in packing.opened for node in _in_rack_order(take(rack, slice_nodes))]
        moves = [Move(job, job.attempt, job.seats, to, self._cost(job)) for job, to in seats.items()]
        return Plan(moves, room, slice_nodes)


class _Packing:
    """One round of the search, in counts of nodes."""

    def __init__(
        self, planner: Planner, shunned: dict[int, float], random: Random | None, *, gathers: bool
    ) -> None:
        self.planner = planner
        self.shunned = shunned
        self.random = random
        self.gathers = gathers
        self.gathered: set[tuple[tuple[Job, ...], range]] = set()
        self.room = dict(planner.room)
        self.opened: list[Rack] = []
        self.displaced: dict[Piece, Rack | None] = {}
        self._evicted: list[Offer] = []
        self._stopped: set[Job] = set()
        self._movers: set[Job] = set()
        self._homeless: list[tuple[int, int, Piece]] = []
        self._covers: defaultdict[Rack, dict[int, tuple[float, tuple[Offer, ...]]]] = defaultdict(dict)

    def jobs(self) -> list[Job]:
        return list({job: None for piece in self.displaced for job in piece.jobs})

    def open(self, slice_nodes: int, slices: int, emptied: Rack | None) -> bool:
        if emptied:
            for offer in self.planner.offers(emptied):
                self._displace(offer)
            del self.room[emptied]
            self.opened.append(emptied)
            return True
        for _ in range(slices):
            if not (rack := self._take(slice_nodes, self.planner.targets.racks)):
                return False
            self.opened.append(rack)
        return True

    def land_the_displaced(self) -> int:
        """Place the displaced pieces. Returns the size of one that found no place, or 0."""
        while self._homeless:
            *_, piece = heappop(self._homeless)
            size = len(piece.ranks)
            if len(piece.frees) == size <= self.room.get(piece.rack, 0):
                # Later choices left room at home, so it need not move after all.
                self.room[piece.rack] -= size
                del self.displaced[piece]
            elif rack := self._land(piece):
                self.displaced[piece] = rack
            else:
                return size
        # Later choices may have made an earlier eviction needless.
        for offer in sorted(self._evicted, key=lambda offer: -offer.cost_gpu_s):
            if len(offer.piece.frees) <= self.room[offer.piece.rack]:
                self.room[offer.piece.rack] -= len(offer.piece.frees)
                del self.displaced[offer.piece]
        return 0

    def _land(self, piece: Piece) -> Rack | None:
        """Find a rack for a displaced piece, under one of its job's spines if one has room as it is."""
        size, racks = len(piece.ranks), self.planner.racks_for(piece)
        if self.planner.state.spines:
            spines = {rack.spine for job in piece.jobs for rack in job.racks}
            near = {
                it for it, free in self.room.items() if free >= size and it.spine in spines and it in racks
            }
            racks = near or racks
        return self._take(size, racks)

    def _take(self, size: int, racks: Container[Rack]) -> Rack | None:
        room = self.room
        fitting = [rack for rack, free in room.items() if free >= size and rack in racks]
        rack = min(fitting, key=room.__getitem__) if fitting else self._clear(size, racks)
        if rack:
            if self.random and len(fitting) > 1 and self.random.random() < 0.1:
                rack = self.random.choice(fitting)
            room[rack] -= size
            self._covers.pop(rack, None)
        return rack

    def _clear(self, size: int, racks: Container[Rack]) -> Rack | None:
        """Displace the cheapest pieces that leave this many nodes free in one rack."""
        best, best_cost, compared = None, inf, 0
        moved_below = size if self.planner.moves else 0
        movers = self.planner.most_movers - len(self._movers)
        for rack in sorted(self.room, key=self.room.__getitem__, reverse=True):
            if rack not in racks or self.room[rack] + most_nodes_freed(rack, moved_below, movers) < size:
                continue
            cost, offers = self._cover(rack, size)
            if cost < best_cost:
                best, best_cost = (rack, offers), cost
            compared += cost < inf
            if compared == RACKS_COMPARED:
                break
        if best is None:
            return None
        for offer in best[1]:
            self._displace(offer)
        return best[0] if len(self._movers) <= self.planner.most_movers else None

    def _cover(self, rack: Rack, size: int) -> tuple[float, tuple[Offer, ...]]:
        covers = self._covers[rack]
        if size not in covers:
            wanted = size - self.room[rack]
            offers = [offer for offer in self.planner.offers(rack) if self._may_displace(offer, size)]
            if sum(len(offer.piece.frees) for offer in offers) < wanted:
                covers[size] = (inf, ())
            else:
                weighed = [(offer, len(offer.piece.frees), self._weigh(offer)) for offer in offers]
                covers[size] = cheapest_cover(weighed, wanted)
        return covers[size]

    def _may_displace(self, offer: Offer, size: int) -> bool:
        piece = offer.piece
        if piece.is_split:  # Even a large one may help: it frees nodes in several racks, and lands in one.
            return self.gathers and (piece.jobs, piece.ranks) not in self.gathered
        return piece not in self.displaced and not (offer.must_land and len(piece.ranks) >= size)

    def _weigh(self, offer: Offer) -> float:
        # A job restarts once however many of its slices move.
        weight = 1.0 if offer.piece.jobs[0] in self._stopped else offer.cost_gpu_s
        if offer.must_land:
            weight *= self.shunned[len(offer.piece.ranks)]
        return weight * self.random.lognormvariate(0, SHAKE) if self.random else weight

    def _displace(self, offer: Offer) -> None:
        piece = offer.piece
        self.displaced[piece] = None
        self.room[piece.rack] += len(piece.frees)
        if piece.is_split:
            self.gathered.add((piece.jobs, piece.ranks))
        for node in piece.elsewhere or ():
            self.room[node.rack] += 1
        self._stopped.update(piece.jobs)
        for job in piece.jobs:
            for node, _ in job.seats.values():
                self._covers.pop(node.rack, None)
        if not offer.must_land:
            self._evicted.append(offer)
        else:
            self._movers.update(piece.jobs)
            heappush(self._homeless, (-len(piece.ranks), piece.jobs[0].seats[piece.ranks[0]].node.id, piece))


def _reseat(job: Job, ranks: range, nodes: list[Node]) -> Seats:
    if job.shares_node:
        return {0: Seat(nodes[0], job.seats[0].gpus)}
    return {rank: node.whole for rank, node in zip(ranks, _in_rack_order(nodes), strict=True)}


def _in_rack_order(nodes: list[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: node.id)
