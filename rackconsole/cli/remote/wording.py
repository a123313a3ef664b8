"""Describes a job's state and placement as lines of text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from apps.words import count, listing
from rackconsole.cli.terminal import local_time, table
from rackconsole.client import FINISHED, Failure, FirstFailure, Job, Outlook, Rank

Aliases = Mapping[str, str]
"""Each rack's alias, by its name."""


def racks_in_words(names: Iterable[str], aliases: Aliases) -> str:
    return listing([aliases.get(name, name) for name in dict.fromkeys(names)])


def status(job: Job) -> str:
    if job["state"] == "cancelled" and job["reason"].startswith("cancelled by "):
        return f"Job {job['id']} was {job['reason'].removesuffix('.')}."
    verb = "was " if job["state"] == "cancelled" else "" if job["state"] in FINISHED else "is "
    return sentence(f"Job {job['id']} {verb}{job['state']}", job["reason"])


def sentence(start: str, reason: str) -> str:
    return f"{start}: {reason.removesuffix('.')}." if reason else f"{start}."


def story(job: Job, aliases: Aliases, *, names_type: bool) -> Iterator[str]:
    yield status(job)
    if job["origin"] != "console":
        whose = [
            f", {word} {name}" for word, name in (("owner", job["owner"]), ("team", job["team"])) if name
        ]
        yield f"On the cluster: {job['external_name']} ({job['origin']}){''.join(whose)}."
    yield from _behind(job)
    yield (
        f"Size: {count(job['gpus'], 'GPU')} on {count(job['nodes'], 'node')}, "
        f"in slices of {job['slice_nodes']}."
    )
    if names_type:
        yield f"GPU type: {job['gpu_type']}."
    if job["same_spine"]:
        yield "All its racks must share a spine."
    yield from _prospects(job)
    for attempt in job["attempts"]:
        if attempt["ended_at"]:
            ended = f"Attempt {attempt['number']} ended at {local_time(attempt['ended_at'])}"
            seen_on = f"it was seen on {listing(attempt['seen_on'])}" if attempt["seen_on"] else ""
            yield sentence(ended, attempt["why"] or seen_on)
    yield from _seats(job["placement"], aliases)


def who_failed(failure: Failure) -> str:
    launch = failure["launch"]
    order = "was among the first to fail" if failure["tied_ranks"] else "failed first"
    code = "and left no exit code" if launch["exit_code"] is None else f"with exit code {launch['exit_code']}"
    return f"In attempt {launch['attempt']}, rank {launch['rank']} on {launch['node']} {order}, {code}."


def how_to_read(job_id: int, failure: Failure) -> str:
    launch = failure["launch"]
    return f"Its log: rackconsole logs {job_id} --rank {launch['rank']} --attempt {launch['attempt']}"


def failure_story(job_id: int, first: FirstFailure) -> Iterator[str]:
    if not (failure := first["failure"]):
        return
    yield from ["", who_failed(failure)]
    if failure["message"]:
        yield sentence("The backend said", failure["message"])
    for when, ranks in ("at the same moment", failure["tied_ranks"]), ("later", failure["later_ranks"]):
        if ranks:
            yield f"Ranks that failed {when}: {listing([str(rank) for rank in ranks])}."
    if first["last_lines"]:
        yield "Its last lines:"
        yield from (f"    {line.expandtabs()}" for line in first["last_lines"].split("\n"))
        yield how_to_read(job_id, failure)
    else:
        yield "Its log cannot be read now." if first["last_lines"] is None else "Its log is empty."


def forecast(outlook: Outlook, aliases: Aliases) -> Iterator[str]:
    if outlook["starts_now"]:
        yield "It would start now."
    else:
        yield sentence("It would wait", outlook["reason"])
        yield from _prospects(outlook)
        if largest := outlook["largest_job_now"]:
            yield (
                f"The largest job that could start now: {count(largest['gpus'], 'GPU')} on "
                f"{count(largest['nodes'], 'node')}, in slices of {largest['slice_nodes']}."
            )
    if outlook["warning"]:
        yield sentence("Warning", outlook["warning"])
    yield from _seats(outlook["placement"], aliases)


def _behind(job: Job) -> Iterator[str]:
    if not (found := job.get("on_cluster")):
        return
    if job["origin"] != "console":
        yield f"To find its logs: {found['command']}"
        return
    what = "the Slurm job" if found["kind"] == "Slurm" else "the pods"
    verb = "is" if found["command"] else "was"
    yield f"On the cluster: attempt {job['attempt']} {verb} {what} {found['name']}."
    if found["command"]:
        yield f"To look there: {found['command']}"


def _prospects(waiting: Job | Outlook) -> Iterator[str]:
    if waiting["queue_position"]:
        yield f"Place in the queue: {waiting['queue_position']:,}."
    if waiting["estimated_start"]:
        yield f"Estimated start: {local_time(waiting['estimated_start'])}."


def _seats(placement: list[Rank], aliases: Aliases) -> Iterator[str]:
    rows = []
    for rack, group in groupby(placement, lambda seat: seat["rack"]):
        seats = list(group)
        first, last = seats[0]["rank"], seats[-1]["rank"]
        ranks = str(first) if first == last else f"{first}-{last}"
        rows.append([ranks, aliases.get(rack, rack), listing([seat["node"] for seat in seats])])
    if rows:
        yield from ["", *table(["RANKS", "RACK", "NODES"], rows)]
