"""A SkyPilot task as a job. Whatever has no equivalent gets a note, or an error if the task depends on it."""

import os.path
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from apps.formats.cells import yes_or_no
from apps.formats.job import skypilot_secrets
from apps.formats.job.draft import Accelerator, Draft
from apps.formats.job.skypilot_scripts import check_scripts
from apps.formats.job.spec import VARIABLE_NAME
from apps.formats.job.values import Entry
from apps.formats.text import error_at, excerpt
from apps.words import count, listing

NEEDED = {
    "file_mounts": "no files are copied or mounted; use a shared folder, or a profile's volumes",
    "volumes": "volumes come from a profile",
    "volume_mounts": "volumes come from a profile",
    "service": "there is no load balancer or autoscaler",
    "pool": "there are no worker pools",
}
UNUSED = (
    *("config", "experimental", "inputs", "outputs", "event_callback"),
    *("job", "file_mounts_mapping", "_metadata"),
)
FIELDS = frozenset(
    {"name", "setup", "run", "workdir", "num_nodes", "envs", "resources", "api_server_access"}
    | {*skypilot_secrets.FIELDS, *NEEDED, *UNUSED}
)
_VARIABLE = re.compile(rf"\$(?:({VARIABLE_NAME.pattern})|\{{({VARIABLE_NAME.pattern})\}})")
_MACHINE_IMAGE = re.compile(r"ami-[0-9a-f]+$|skypilot:|projects/|ocid1\.|/|([^:/@]+:){3}")
"""How AWS, SkyPilot, Google, Oracle and Azure name the image of a virtual machine."""
_CONTAINER_INFRA = ("", "*", "k8s", "kubernetes", "ssh", "slurm")
_ACCELERATOR = re.compile(r"([^:]+)(?::\s*([1-9][0-9]{0,3}))?")
_NVL72_MODELS = ("gb200", "gb300")


def read_task(entries: dict[str, Entry], draft: Draft) -> dict[str, Entry]:
    """Put SkyPilot's own fields in the draft, and return those that are read as in any job file."""
    rest = {}
    for name, entry in entries.items():
        match name:
            case _ if name in NEEDED:
                _refuse_unless_empty(entry, NEEDED[name])
            case "num_nodes":
                draft.set("nodes", entry.whole_number(), entry)
            case "envs":
                draft.set_env(entry)
            case "resources":
                _read_resources(entry, draft)
            case "api_server_access":
                if entry.parsed(yes_or_no):
                    draft.note(entry, "is not used: the job gets no SkyPilot API server")
            case _ if name in UNUSED:
                draft.note(entry, "is not used")
            case _ if name not in ("workdir", *skypilot_secrets.FIELDS):
                rest[name] = entry
    return rest


def finish_task(entries: dict[str, Entry], draft: Draft, overrides: Mapping[str, Any]) -> None:
    """Read what depends on the flags, once the draft has them."""
    if "workdir" in entries and "workdir" not in overrides:
        _read_workdir(entries["workdir"], draft)
    secrets = [entry for name, entry in entries.items() if name in skypilot_secrets.FIELDS]
    # A value in the file is refused even where --secret replaces the names.
    skypilot_secrets.read_secrets(secrets, Draft() if "secrets" in overrides else draft)
    if "env" in draft.lines and "SKYPILOT_DOCKER_PASSWORD" in draft.fields["env"]:
        remark = (
            "logs in to no registry, and is stored as any variable is; use a profile's image_pull_secrets"
        )
        draft.notes.append((draft.lines["env"], f"SKYPILOT_DOCKER_PASSWORD {remark}"))
    check_scripts(draft)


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
    entries = draft.wanted(resources.entries(any_spelling=True))
    for name, entry in entries.items():
        match name:
            case "accelerators" | "gpus":
                _read_accelerators(entry, draft)
            case "use_spot":
                draft.set("preemptible", entry.parsed(yes_or_no), entry)
            case "priority":
                draft.set("priority", entry.whole_number(), entry)
            case "image_id":
                _read_image(entry, entries.get("infra") or entries.get("cloud"), draft)
            case "job_recovery" if isinstance(entry.value, dict):
                _read_recovery(entry, draft)
            case "volumes":
                _refuse_unless_empty(entry, NEEDED[name])
            case "any_of" | "ordered":
                draft.note(entry, "is not used, nor are the accelerators or images inside it")
            case _:
                draft.note(entry, "is not used")


def _read_image(entry: Entry, infra: Entry | None, draft: Draft) -> None:
    """Take a container's image. Without `docker:` it may be a virtual machine's, which is of no use here."""
    if isinstance(entry.value, dict):
        docker = entry.entries().get("docker")
        if docker is None:
            draft.note(entry, "is not used: it has an image for each region; name one container image")
            return
        image = f"docker:{docker.text().strip().removeprefix('docker:')}"
    else:
        image = entry.text().strip()
    cloud = str(infra.value).partition("/")[0].lower() if infra else ""
    if image.lower().startswith("docker:"):
        draft.set("image", image.partition(":")[2], entry)
    elif cloud in _CONTAINER_INFRA and not _MACHINE_IMAGE.match(image):
        draft.set("image", image, entry)
    else:
        draft.note(
            entry, "is not used: it names a virtual machine's image; write docker: before a container's"
        )


def _read_recovery(recovery: Entry, draft: Draft) -> None:
    for name, entry in draft.wanted(recovery.entries(any_spelling=True)).items():
        match name:
            case "max_restarts_on_errors":
                draft.set("retries", entry.whole_number(), entry)
            case "recover_on_exit_codes":
                # SkyPilot allows 0, which is no error there either.
                draft.set(name, [code for code in entry.whole_numbers() if code], entry)
            case _:
                draft.note(entry, "is not used")


def _read_accelerators(entry: Entry, draft: Draft) -> None:
    """Read the choices from `GB200`, `GB200:4`, `{GB200: 4}`, or a list or set of those."""
    if draft.accelerators:
        raise entry.error(f"line {draft.lines['accelerators']} also gives the accelerators")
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
        raise entry.unsupported("no repository is cloned; do that in `setup`")

    def value_of(variable: re.Match[str]) -> str:
        name, env = variable[1] or variable[2], draft.fields.get("env", {})
        if name not in env:
            raise entry.error(f"{excerpt(name)} is not in envs; add it there, or pass it with --env")
        return str(env[name])

    if re.search(r"\$[{(]", _VARIABLE.sub("", entry.text())):
        raise entry.error("no shell reads it, so write each variable as $NAME or ${NAME}")
    if not (written := _VARIABLE.sub(value_of, entry.text())) and entry.text():
        raise entry.error("is empty once its variables are filled in; give them values with --env")
    folder = str(Path(os.path.expanduser(written)).absolute())  # noqa: PTH111  # Path raises on an unknown ~user.
    draft.set("workdir", folder, entry)
    remark = "on a shared file system or in its image; pass --workdir if they have it elsewhere"
    draft.note(entry, f"is not uploaded: the job fails unless its nodes have {folder}, {remark}")


def _refuse_unless_empty(entry: Entry, why: str) -> None:
    if entry.value not in ({}, []):
        raise entry.unsupported(why)
