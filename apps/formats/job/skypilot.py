"""A SkyPilot task as a job. Whatever has no equivalent gets a note, or an error if the task depends on it."""

import os.path
import re
from pathlib import Path

from apps.formats.cells import yes_or_no
from apps.formats.errors import FormatError
from apps.formats.job.draft import Draft
from apps.formats.job.values import Entry
from apps.formats.text import error_at, excerpt
from apps.words import count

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


def fit_to_nodes(draft: Draft, node_gpus: int) -> None:
    """Settle the task's GPUs for each node, on a fleet whose nodes have `node_gpus`."""
    wanted, line = draft.gpus_per_node or node_gpus, draft.lines["accelerators"]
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
    """Set the GPUs for each node from `GB200`, `GB200:4`, `{GB200: 4}`, or a list or set of choices."""
    if isinstance(entry.value, dict):
        choices = [f"{name}:{it.text()}" if it.value else name for name, it in entry.entries().items()]
    else:
        choices = entry.texts()
    offers = []
    for choice in choices:
        if not (parts := _ACCELERATOR.fullmatch(choice.strip())):
            raise entry.error(f"{excerpt(choice)} is not a model and a whole number, such as GB200:4")
        offers.append((parts[1].strip().lower(), int(parts[2] or 1)))
    counts = {gpus for model, gpus in offers if model in _NVL72_MODELS} or {gpus for _, gpus in offers}
    if len(counts) != 1:
        raise entry.error("its choices do not agree on the number of GPUs; keep one, such as GB200:4")
    draft.gpus_per_node, draft.lines["accelerators"] = counts.pop(), entry.line
    draft.note(entry, "gives only the number of GPUs: their model is not checked")


def _read_workdir(entry: Entry, draft: Draft) -> None:
    """Set the working folder to its absolute path. SkyPilot uploads it; here the nodes must have it."""
    if isinstance(entry.value, dict):
        raise _unsupported(entry, "no repository is cloned; do that in `setup`")
    folder = str(Path(os.path.expanduser(entry.text())).absolute())  # noqa: PTH111  # Path raises on an unknown ~user.
    draft.set("workdir", folder, entry)
    draft.note(entry, f"is not uploaded: the job runs in {folder}, which its nodes must have")


def _unsupported(entry: Entry, why: str) -> FormatError:
    return entry.error(f"{why}. To go on without it, pass --ignore {entry.key}")
