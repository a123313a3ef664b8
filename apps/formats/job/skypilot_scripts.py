"""Warns where a task's scripts lean on what only SkyPilot provides, going by their words alone."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from apps.formats.job.draft import Draft
from apps.words import listing

VARIABLES = frozenset(
    f"SKYPILOT_{name}"
    for name in (
        *("NODE_RANK", "NODE_IPS", "NUM_NODES", "NUM_GPUS_PER_NODE", "TASK_ID"),
        *("SETUP_NODE_RANK", "SETUP_NODE_IPS", "SETUP_NUM_GPUS_PER_NODE"),
    )
)
"""The variables of SkyPilot's that every rank gets here too."""
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
_VARIABLE = re.compile(r"\bSKYPILOT_[A-Z_]{1,60}\b")


def _word(choices: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-])({choices})(?=[\s=]|$)")


_OVER_SSH = _word("mpirun|mpiexec|horovodrun|pdsh|ssh|scp|--hostfile")
_MISSING = {
    re.compile(r"\b(sky_templates)\b"): "SkyPilot's templates are not on the nodes; copy the script in",
    re.compile(r"\b(sky_workdir)\b"): "there is no such folder; use paths relative to the workdir",
    _word("sky(?= +(?:launch|exec|jobs|serve|status|down|stop))"): "the job gets no SkyPilot API server",
    _word("conda|uv"): "nothing is installed for the job, so its image or nodes must have what it calls",
}


def check_scripts(draft: Draft) -> None:
    for name in ("setup", "run"):
        if name in draft.lines:
            script = _COMMENT.sub("", draft.fields[name])
            draft.notes += [(draft.lines[name], f"{name} {it}") for it in _remarks(script, draft.fields)]
    if "setup" in draft.lines and not draft.fields.get("run", "").strip():
        remark = "has no `run` after it, so the job holds its nodes until it is cancelled"
        draft.notes.append((draft.lines["setup"], f"setup {remark}"))


def _remarks(script: str, job: Mapping[str, Any]) -> Iterator[str]:
    missing = dict(_MISSING)
    if job.get("nodes") != 1 and "--no_ssh" not in script:
        missing[_OVER_SSH] = "no ssh is set up between nodes; start each rank from `run`, as torchrun does"
    for pattern, why in missing.items():
        if found := sorted(set(pattern.findall(script))):
            yield f"uses {listing(found)}, but {why}"
    if unset := sorted(set(_VARIABLE.findall(script)) - VARIABLES - set(job.get("env", ()))):
        yield f"reads {listing(unset)}, which only SkyPilot sets; give a value with --env"
