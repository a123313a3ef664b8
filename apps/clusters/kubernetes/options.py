"""The options that a steered pod gives, in annotations and in its own fields."""

from collections.abc import Iterator
from typing import NamedTuple

from apps.clusters.kubernetes.marks import SIZE, SLICE_NODES, Marks, marks_of, number
from apps.clusters.kubernetes.objects import Object
from apps.formats.text import excerpt

MOVABLE, PREEMPTIBLE = "rackconsole/movable", "rackconsole/preemptible"
MAX_PODS = 100_000
"""The most that Kubernetes lets an Indexed Job run at once."""
LONGEST_S = 10**9 - 1
DEFAULT_GRACE_S = 30


class Options(NamedTuple):
    slice_nodes: int
    size: int
    """The pods in its gang. Like `slice_nodes`, it is 0 where the pod does not give it."""
    movable: bool
    preemptible: bool
    priority: int | None
    """None in a template, as only a pod's class is turned into a number."""
    grace_s: int
    time_limit_s: int
    problem: str


def options_of(pod: Object) -> Options:
    marks, spec = marks_of(pod["metadata"]), pod.get("spec") or {}
    return Options(
        slice_nodes=number(marks.get(SLICE_NODES)),
        size=number(marks.get(SIZE)),
        movable=marks.get(MOVABLE, "").lower() == "true",
        preemptible=marks.get(PREEMPTIBLE, "").lower() == "true",
        priority=spec.get("priority"),
        grace_s=max(0, min(spec.get("terminationGracePeriodSeconds", DEFAULT_GRACE_S), LONGEST_S)),
        time_limit_s=number(spec.get("activeDeadlineSeconds")),
        problem=next(_problems(marks), ""),
    )


def _problems(marks: Marks) -> Iterator[str]:
    for key in SLICE_NODES, SIZE:
        if key in marks and not 0 < number(marks[key]) <= MAX_PODS:
            yield f"{key} must be a whole number from 1 to {MAX_PODS:,}, not {excerpt(marks[key])}"
    for key in MOVABLE, PREEMPTIBLE:
        if marks.get(key, "false").lower() not in ("true", "false"):
            yield f"{key} must be true or false, not {excerpt(marks[key])}"
