"""A job history from `sacct --json`."""

import json

from apps.formats.errors import FormatError
from apps.formats.history import sacct
from apps.formats.history.past_jobs import History, PastJob, Skip
from apps.formats.text import error_at, excerpt, limit_values

MAX_CHARACTERS = 128 * 2**20
MAX_VALUES = 20_000_000
# Where a number is plain, Slurm's "not set" and "infinite" are the two largest of 32 bits.
_NOT_SET = 2**32 - 2


def read_sacct_json(text: str) -> History:
    history = History()
    for place, record in enumerate(_records(text), 1):
        try:
            history.add(_job(record))
        except ValueError as cause:
            raise FormatError(f"entry {place} of 'jobs': {cause}") from None
    return history


def _records(text: str) -> list[object]:
    if len(text) > MAX_CHARACTERS:
        raise FormatError(f"the JSON is larger than {MAX_CHARACTERS // 2**20} MiB; use: {sacct.COMMAND}")
    limit_values(text, MAX_VALUES)
    try:
        document = json.loads(text, object_hook=_without_steps)
    except json.JSONDecodeError as error:
        raise error_at(error.lineno, f"this is not valid JSON at column {error.colno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise FormatError("the JSON is nested too deeply, or has a vast number") from None
    if errors := _at(document, "errors"):
        raise FormatError(f"sacct reported errors, so jobs may be missing: {excerpt(json.dumps(errors))}")
    records = document if isinstance(document, list) else _at(document, "jobs")
    if not isinstance(records, list):
        raise FormatError("the JSON has no list of 'jobs', so it is not from sacct --json")
    return records


def _without_steps(record: dict[str, object]) -> dict[str, object]:
    """Drop a record's steps while the file is parsed, as they are most of it."""
    record.pop("steps", None)
    return record


def _job(record: object) -> PastJob | Skip:
    job_id, submit_s = _number(record, "job_id"), _number(record, "time.submission")
    if job_id is None or submit_s is None:
        raise ValueError("it needs job_id and time.submission, as sacct --json gives them")
    start_s, end_s = _number(record, "time.start"), _number(record, "time.end")
    run_s = _number(record, "time.elapsed")
    if run_s is None and start_s and end_s:
        run_s = end_s - start_s
    if run_s is None:
        return Skip.NO_RUN_TIME if start_s and not end_s else Skip.NEVER_RAN
    if run_s < 0:
        raise ValueError("time.end is before time.start")
    if not run_s:
        return Skip.NEVER_RAN
    resources = _allocated(record)
    nodes = resources.get("node") or _number(record, "allocation_nodes")
    if nodes is None:
        raise ValueError("the job ran, but neither tres.allocated nor allocation_nodes counts its nodes")
    limit_minutes = _number(record, "time.limit")
    state = _at(record, "state.current")
    states = map(str, state if isinstance(state, list) else [state])
    return PastJob(
        str(job_id),
        submit_s,
        run_s,
        nodes,
        sacct.gpus_among(resources) if resources else None,
        start_s=start_s,
        eligible_s=_number(record, "time.eligible"),
        limit_s=limit_minutes and limit_minutes * 60,
        slice_nodes=_number(record, "segment_size"),
        is_unfinished=not sacct.UNFINISHED_STATES.isdisjoint(states),
    )


def _allocated(record: object) -> dict[str, int]:
    resources = _at(record, "tres.allocated") or []
    if not isinstance(resources, list):
        raise ValueError("tres.allocated is not a list")
    counts = {}
    for resource in resources:
        parts = (_at(resource, "type"), _at(resource, "name"))
        name = "/".join(str(part).strip().casefold() for part in parts if part)
        if name == "node" or sacct.is_gpu(name):
            counts[name] = _number(resource, "count") or 0
    return counts


def _number(record: object, path: str) -> int | None:
    """Return the number at a dotted path, or None if it is unset or zero, as Slurm writes for never."""
    value = _at(record, path)
    if isinstance(value, dict):
        if value.get("infinite") or not value.get("set", True):
            return None
        value = value.get("number")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None:
        return None
    if type(value) is not int or value < 0:
        raise ValueError(f"{path} is {excerpt(json.dumps(value))}, not a whole number of zero or more")
    return value if 0 < value < _NOT_SET else None


def _at(value: object, path: str) -> object:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
