"""The engine, wired to a simulation as the live loops wire it to the database."""

from collections.abc import Iterator
from dataclasses import replace

from apps.engine import actions, cycle
from apps.engine.model import Exit, Health, Job, Node, Rack, Team
from apps.engine.policy import Policy
from apps.engine.sizing import NVL72_GPUS_PER_NODE
from apps.engine.state import State
from apps.simulator.scenario import Ending, Scenario
from apps.simulator.world import Order, Request

EXITS = {Ending.DONE: Exit.OK, Ending.FAILED: Exit.VANISHED, Ending.STOPPED: Exit.STOPPED}


def policy_for(scenario: Scenario, policy: Policy) -> Policy:
    """Return the policy with the scenario's times for saving and starting."""
    return replace(policy, short_grace_s=scenario.save_s, restart_s=scenario.startup_s)


class Rackconsole:
    def __init__(self, scenario: Scenario, policy: Policy | None = None) -> None:
        racks = [Rack(index, f"r{index}") for index in range(len(scenario.rack_sizes))]
        seats = [rack for rack, size in zip(racks, scenario.rack_sizes, strict=True) for _ in range(size)]
        self.nodes = [Node(index, f"n{index}", rack, NVL72_GPUS_PER_NODE) for index, rack in enumerate(seats)]
        self.state = State(racks, policy=policy_for(scenario, policy or Policy()))
        self.team = Team("")
        self.save_s = scenario.save_s

    def advance(self, now_s: int) -> None:
        self.state.now_s = now_s

    def submit(self, request: Request) -> None:
        job = Job(
            request.number,
            request.nodes,
            request.slice_nodes,
            request.nodes * NVL72_GPUS_PER_NODE,
            self.team,
            submitted_s=self.state.now_s,
            movable=request.movable,
            preemptible=request.preemptible,
            grace_s=self.save_s,
            time_limit_s=request.expected_s,
        )
        self.state.submit(job)

    def run_ended(self, job: int, ending: Ending, expected_s: int) -> None:
        ended = self.state.jobs[job]
        # The owner's estimate is of work, so time that was lost is added to the limit.
        ended.time_limit_s = ended.ran_s + self.state.now_s - ended.started_s + expected_s
        self.state.report_exits(ended, dict.fromkeys(ended.seats, EXITS[ending]))

    def set_node(self, node: int, *, is_up: bool) -> None:
        self.nodes[node].health = Health.HEALTHY if is_up else Health.FAILED
        self.state.nodes_changed([self.nodes[node]])

    def decide(self) -> Iterator[Order]:
        is_at_rest = False
        while not is_at_rest:
            self._pass()
            is_at_rest = True
            for action in self.state.take_actions():
                if isinstance(action, actions.Start):
                    yield Order(
                        action.job.id, tuple(seat.node.id for _, seat in sorted(action.seats.items()))
                    )
                elif isinstance(action, actions.Stop):
                    yield Order(action.job.id, ())
                    is_at_rest = False

    def _pass(self) -> None:
        cycle.decide(self.state)
