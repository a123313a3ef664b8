"""A team's recent use: GPU-seconds that count half as much with each day that passes."""

from math import log

HALF_LIFE_S = 24 * 3600


def decayed(gpu_s: float, age_s: float) -> float:
    return float(gpu_s * 0.5 ** (max(age_s, 0) / HALF_LIFE_S))


def recent_use_gpu_s(gpus: int, ran_s: float) -> float:
    """Return the decayed GPU-seconds of a run that lasted until now."""
    return gpus * HALF_LIFE_S / log(2) * (1 - decayed(1, ran_s))
