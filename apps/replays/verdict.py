"""Judges a replay. A gain counts only as far as both the control and the real record bear it out."""

from typing import NamedTuple

from apps.replays.findings import Column, Verdict
from apps.simulator.scenario import DAY_S
from apps.simulator.summary import duration
from apps.words import count

LEAST_DAYS = 3
LEAST_JOBS = 50
LEAST_GAIN = 0.05
"""The least share of the waiting that counts as a gain. A queue is chaotic, so less may be chance."""
NEGLIGIBLE = 0.001
"""A difference below this share of the GPU-hours that jobs ran counts as none."""
NEAR_FACTOR = 1.5


class Judgement(NamedTuple):
    verdict: Verdict
    sentence: str
    gained_gpu_hours: float
    is_rough: bool
    control: str


class Period(NamedTuple):
    length_s: int
    jobs: int
    ran_gpu_hours: float
    was_steered: bool
    """We placed most of the work. Our own replay is then the control, and the block rule the what-if."""


def judge(period: Period, real: Column, block: Column, ours: Column) -> Judgement:
    real_h, block_h, ours_h = (column["waited_gpu_hours"] for column in (real, block, ours))
    negligible_h = NEGLIGIBLE * period.ran_gpu_hours
    if period.was_steered:
        name, control_h, before_h, after_h = "rackconsole", ours_h, block_h, max(ours_h, real_h)
    else:
        name, control_h, before_h, after_h = "the block rule", block_h, min(block_h, real_h), ours_h
    is_rough = max(control_h, real_h) > NEAR_FACTOR * min(control_h, real_h) + negligible_h
    control = (
        f"Replayed under {name}, jobs wait {control_h:,.0f} GPU-hours, and they really waited {real_h:,.0f}. "
    ) + (
        "The model is far from this cluster, so trust the result less."
        if is_rough
        else f"The model is near this cluster: within a factor of {NEAR_FACTOR}, or off by very little."
    )
    if period.was_steered:
        control += " The block rule did not run here, so its figures could not be checked."
    length = duration(period.length_s)
    if period.length_s < LEAST_DAYS * DAY_S or period.jobs < LEAST_JOBS:
        sentence = (
            f"The history is too short to tell: it has {count(period.jobs, 'job')} in {length}, "
            f"and it takes {LEAST_JOBS} jobs and {LEAST_DAYS} days."
        )
        return Judgement(Verdict.TOO_SHORT, sentence, 0, is_rough, control)

    gain_h = before_h - after_h
    is_gain = gain_h > max(LEAST_GAIN * before_h, negligible_h)
    split_h = real["split_gpu_hours"] - ours["split_gpu_hours"]
    have = "has" if period.was_steered else "would have"
    if is_gain:
        share = gain_h / (block_h if period.was_steered else max(block_h, real_h))
        moves = count((real if period.was_steered else ours)["moves"], "move")
        said = f"{have} saved about {_about(gain_h)} GPU-hours of waiting ({share:.0%}), for {moves}"
    elif -gain_h > max(LEAST_GAIN * before_h, negligible_h):
        said = f"{have} saved no waiting, and may have added up to {_about(-gain_h)} GPU-hours of it"
    else:
        said = f"{have} saved no waiting that we can measure"
    if period.was_steered:
        said = f"{said}, compared with Slurm's block rule"
    elif split_h > negligible_h:
        said += (
            f"; {_about(split_h)} GPU-hours ran split across racks, "
            "which steering or Slurm's block rule would have prevented"
        )
    doubt = ", by a model that is far from this cluster" if is_rough else ", by our model"
    sentence = f"Over {length}{doubt}, steering {said}."
    verdict = Verdict.GAINED if is_gain else Verdict.NOTHING
    return Judgement(verdict, sentence, round(gain_h, 1) if is_gain else 0, is_rough, control)


def _about(hours: float) -> str:
    """Round to two figures, which is all that the model can support."""
    return f"{float(f'{hours:.2g}'):,.0f}"
