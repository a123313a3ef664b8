from collections.abc import Callable
from dataclasses import dataclass

from apps.simulator.baselines import Blind, Block
from apps.simulator.scenario import Run, Scenario
from apps.simulator.schedulers import Rackconsole
from apps.simulator.scoring import Figures, score
from apps.simulator.world import Scheduler, simulate

POLICIES: dict[str, Callable[[Scenario], Scheduler]] = {
    "rackconsole": Rackconsole,
    "block": Block,
    "blind": Blind,
}


@dataclass(frozen=True, slots=True)
class Result:
    policy: str
    runs: list[Run]
    figures: Figures


def play(
    scenario: Scenario, policy: str, on_progress: Callable[[int], object] = lambda now_s: None
) -> Result:
    runs = simulate(scenario, POLICIES[policy](scenario), on_progress)
    return Result(policy, runs, score(scenario, runs))
