"""Reads labels and annotations. An odd one is passed over, as one pod must not hide a cluster."""

from collections.abc import Mapping
from typing import Any

Marks = Mapping[str, str]

JOB_SET = "jobset.sigs.k8s.io"
LEADER_WORKER_SET = "leaderworkerset.sigs.k8s.io"
KUBEFLOW = "training.kubeflow.org"
KUEUE = "kueue.x-k8s.io"
VOLCANO = "volcano.sh"
GROVE = "grove.io"
SLICE_NODES, SIZE = "rackconsole/slice-nodes", "rackconsole/size"


def marks_of(metadata: Mapping[str, Any]) -> Marks:
    both = {**(metadata.get("annotations") or {}), **(metadata.get("labels") or {})}
    return {key: str(value) for key, value in both.items() if value not in (None, "")}


def first(marks: Marks, *keys: str) -> str:
    """Return the value of the first of these marks that is there."""
    return next((marks[key] for key in keys if key in marks), "")


def number(mark: object) -> int:
    """Return the whole number in a mark, or 0 for any other text."""
    text = str(mark)
    return int(text) if text.isdecimal() and len(text) < 10 else 0
