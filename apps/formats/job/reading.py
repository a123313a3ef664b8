"""Reading a job file: the API's fields as YAML, a SkyPilot task, or a task with some of ours added."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from apps.formats.job import skypilot
from apps.formats.job.draft import Draft
from apps.formats.job.values import Entry, read_root
from apps.formats.text import error_at, excerpt

READERS: dict[str, Callable[[Entry], object]] = {
    **dict.fromkeys(["nodes", "gpus", "slice_nodes", "priority", "retries"], Entry.whole_number),
    **dict.fromkeys(["name", "team", "setup", "run", "workdir", "image", "profile"], Entry.text),
    **dict.fromkeys(["time_limit_s", "grace_s"], Entry.seconds),
    **dict.fromkeys(["movable", "preemptible"], Entry.yes_or_no),
    "recovery": Entry.word,
    "secrets": Entry.texts,
}
FIELDS = frozenset({*READERS, "env"})
SIZES = ("nodes", "gpus")


def read_job(data: bytes, overrides: Mapping[str, Any] | None = None, ignored: Collection[str] = ()) -> Draft:
    """Checks kinds only, since the server has the limits. Raises `FormatError`."""
    draft, overrides = Draft(ignored), overrides or {}
    entries = read_root(data).fields(known=FIELDS | skypilot.FIELDS | set(ignored))
    # Our own files must give a size, so one with only the fields that both dialects have is SkyPilot's.
    is_task = bool(entries.keys() & (skypilot.FIELDS - FIELDS)) or entries.keys() <= skypilot.FIELDS
    entries = draft.wanted(entries)
    if is_task:
        if "workdir" in overrides:
            entries.pop("workdir", None)
        entries = skypilot.read_task(entries, draft)
    for name, entry in entries.items():
        if name == "env":
            draft.set_env(entry)
        else:
            draft.set(name, READERS[name](entry), entry)
    if is_task and not draft.fields.keys() & SIZES:
        draft.fields["nodes"] = 1
    _override(draft, overrides)
    return draft


def _override(draft: Draft, overrides: Mapping[str, Any]) -> None:
    """A size replaces the file's, however that was given. Variables are replaced one by one."""
    if env := {**draft.fields.get("env", {}), **overrides.get("env", {})}:
        for name, value in env.items():
            if value is None:
                problem = (
                    f'{excerpt(name)} has no value; give one with --env, or write "" if it is to be empty'
                )
                raise error_at(draft.lines["env"], problem)
        overrides = {**overrides, "env": env} if "env" in overrides else overrides
    for name in [*overrides, *(SIZES if overrides.keys() & SIZES else ())]:
        draft.fields.pop(name, None)
        draft.lines.pop(name, None)
    draft.fields |= overrides
    if "gpus" in draft.fields:
        draft.gpus_per_node = None
