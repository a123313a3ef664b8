"""A SkyPilot task as a job. Whatever has no equivalent gets a note, or an error if the task depends on it."""

import os.path
import re
from collections.abc import Mapping
from pathlib import Path

from apps.formats.cells import yes_or_no
from apps.formats.errors import FormatError
from apps.formats.job.draft import Accelerator, Draft
from apps.formats.job.values import Entry
from apps.formats.text import error_at, excerpt
from apps.words import count, listing

NEEDED = {
    "file_mounts": "no files are copied or mounted; use a shared folder, or a profile's volumes",
    "volumes": "volumes come from a profile",
    "service": "there is no load balancer or autoscaler",
    "pool": "there are no worker pools",
}
UNUSED = ("config", "experimental", "inputs", "outputs", "event_callback")
FIELDS = frozenset(
    {"name", "setup", "run", "workdir", "secrets", "num_nodes", "envs", "resources", *NEEDED, *UNUSED}
)
_ACCELERATOR = re.compile(r"([^:]+)(?::\s*([1-9][0-9]{0,3}))?")
_NVL72_MODELS = ("gb200", "gb300")


def read_task(entries: dict[str, Entry], draft: Draft) -> dict[str, Entry]:
    """Put SkyPilot's own fields in the draft, and return those that are read as in any job file."""
    rest = {}
    for name, entry in entries.items():
        if name in NEEDED:
            raise _unsupported(entry, NEEDED[name])
        match name:
            case "num_nodes":
                draft.set("nodes", entry.whole_number(), entry)
            case "envs":
                draft.set_env(entry)
            case "resources":
                _read_resources(entry, draft)
            case "workdir":
                _read_workdir(entry, draft)
            case "secrets" if isinstance(entry.value, dict):
                raise _unsupported(entry, "secrets go by name, never by value; list those of a profile")
            case _ if name in UNUSED:
                draft.note(entry, "is not used")
            case _:
                rest[name] = entry
    return rest


def fit_to_fleet(draft: Draft, node_gpus: Mapping[str, int]) -> None:
    """Settle the task's GPU type and size. `node_gpus` is by type, with unknown types under an empty name."""
    line, types = draft.lines["accelerators"], {name.casefold(): name for name in node_gpus if name}
    choices, gpu_type = draft.accelerators, ""
    if asked := draft.fields.get("gpu_type"):
        if (gpu_type := types.get(asked.strip().casefold(), "")) == "":
            return  # The server refuses it, with the types that there are.
        choices = [it for it in choices if types.get(it.model.casefold()) == gpu_type]
        if not choices and "gpu_type" in draft.lines:
            problem = f"none of its choices is {gpu_type}, which line {draft.lines['gpu_type']} asks for"
            raise error_at(line, f"resources.accelerators: {problem}")
    elif types:
        choices = [it for it in choices if it.model.casefold() in types][:1]
        if not choices:
            models = listing([excerpt(it.model) for it in draft.accelerators], "or")
            problem = f"there is no GPU type {models}; the fleet has {', '.join(sorted(types.values()))}"
            raise error_at(line, f"resources.accelerators: {problem}")
        gpu_type = types[choices[0].model.casefold()]
        draft.fields["gpu_type"], draft.lines["gpu_type"] = gpu_type, line
    else:
        choices = []
        remark = "gives only the number of GPUs: no rack has a known type, so their model is not checked"
        draft.notes.append((line, f"resources.accelerators {remark}"))
    if "gpus" not in draft.fields and gpu_type in node_gpus:
        _fit_to_nodes(draft, choices[0].gpus if choices else _agreed_gpus(draft), node_gpus[gpu_type])


def _agreed_gpus(draft: Draft) -> int:
    """Return the GPUs for each node where no model can be matched: the NVL72 choices' count, or all's."""
    likely = [it for it in draft.accelerators if it.model.casefold() in _NVL72_MODELS]
    counts = {it.gpus for it in likely or draft.accelerators}
    if len(counts) != 1:
        problem = "its choices do not agree on the number of GPUs; keep one, such as GB200:4"
        raise error_at(draft.lines["accelerators"], f"resources.accelerators: {problem}")
    return counts.pop()


def _fit_to_nodes(draft: Draft, wanted: int, node_gpus: int) -> None:
    line = draft.lines["accelerators"]
    if wanted > node_gpus:
        problem = f"{wanted} GPUs do not fit a node of {node_gpus}; change it, or pass the total as --gpus"
        raise error_at(line, f"resources.accelerators: {problem}")
    if wanted < node_gpus and draft.fields["nodes"] == 1:
        del draft.fields["nodes"]
        draft.fields["gpus"], draft.lines["gpus"] = wanted, line
    elif wanted < node_gpus:
        remark = (
            f"asks for {count(wanted, 'GPU')} a node, but a job on several nodes gets all {node_gpus} of each"
        )
        draft.notes.append((line, f"resources.accelerators {remark}"))


def _read_resources(resources: Entry, draft: Draft) -> None:
    for name, entry in draft.wanted(resources.entries(any_spelling=True)).items():
        match name:
            case "accelerators":
                _read_accelerators(entry, draft)
            case "use_spot":
                draft.set("preemptible", entry.parsed(yes_or_no), entry)
            case "priority":
                draft.set("priority", entry.whole_number(), entry)
            case "image_id" if isinstance(entry.value, str) and entry.value.strip().lower().startswith(
                "docker:"
            ):
                draft.set("image", entry.text().strip().partition(":")[2], entry)
            case "image_id":
                draft.note(entry, "is not used: only a `docker:` image can be")
            case "job_recovery" if isinstance(entry.value, dict):
                for option, setting in draft.wanted(entry.entries(any_spelling=True)).items():
                    if option == "max_restarts_on_errors":
                        draft.set("retries", setting.whole_number(), setting)
                    else:
                        draft.note(setting, "is not used")
            case "any_of" | "ordered":
                draft.note(entry, "is not used, nor are the accelerators or images inside it")
            case _:
                draft.note(entry, "is not used")


def _read_accelerators(entry: Entry, draft: Draft) -> None:
    """Read the choices from `GB200`, `GB200:4`, `{GB200: 4}`, or a list or set of those."""
    if isinstance(entry.value, dict):
        choices = [f"{name}:{it.text()}" if it.value else name for name, it in entry.entries().items()]
    else:
        choices = entry.texts()
    if not choices:
        raise entry.error("names no model; write one, such as GB200:4")
    for choice in choices:
        if not (parts := _ACCELERATOR.fullmatch(choice.strip())):
            raise entry.error(f"{excerpt(choice)} is not a model and a whole number, such as GB200:4")
        draft.accelerators.append(Accelerator(parts[1].strip(), int(parts[2] or 1)))
    draft.lines["accelerators"] = entry.line


def _read_workdir(entry: Entry, draft: Draft) -> None:
    """Set the working folder to its absolute path. SkyPilot uploads it; here the nodes must have it."""
    if isinstance(entry.value, dict):
        raise _unsupported(entry, "no repository is cloned; do that in `setup`")
    folder = str(Path(os.path.expanduser(entry.text())).absolute())  # noqa: PTH111  # Path raises on an unknown ~user.
    draft.set("workdir", folder, entry)
    draft.note(entry, f"is not uploaded: the job runs in {folder}, which its nodes must have")


def _unsupported(entry: Entry, why: str) -> FormatError:
    return entry.error(f"{why}. To go on without it, pass --ignore {entry.key}")
