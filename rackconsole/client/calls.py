"""The API's routes as methods."""

import secrets
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from http import HTTPStatus
from math import inf
from typing import Any, TypeVar, cast
from urllib.parse import quote, urlencode

from rackconsole.client.connection import OUTAGES, ClientError, Connection, pauses
from rackconsole.client.shapes import (
    FINISHED,
    Cluster,
    FirstFailure,
    Fleet,
    FleetChanges,
    Hold,
    Job,
    Kind,
    Logs,
    Node,
    Outlook,
    Output,
    Plan,
    Preview,
    Profile,
    Rack,
    Replay,
    Team,
    User,
)

Answer = TypeVar("Answer")
OnOutage = Callable[[ClientError], object]

OUTAGE_S = 600
POLL_S = 2
# A log that the backend cannot give just now is a 409.
PASSING = (*OUTAGES, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.INTERNAL_SERVER_ERROR)


class Client(Connection):
    def submit(self, *, idempotency_key: str | None = None, **fields: object) -> Job:
        """Submit a job. A repeat with the same key gives the same job; with no key, each call makes one."""
        key = idempotency_key or secrets.token_hex(16)
        return cast(Job, self.request("POST", "jobs/", fields, idempotency_key=key))

    def dry_run(self, **fields: object) -> Outlook:
        return cast(Outlook, self.request("POST", "jobs/?dry_run=1", fields))

    def job(self, job_id: int) -> Job:
        return cast(Job, self._about("job", job_id, "GET"))

    def jobs(self, *, page_size: int | None = None, **filters: object) -> Iterator[Job]:
        """Yield jobs, newest first. The filters are those of `GET jobs/`."""
        return self.pages(f"jobs/{_query(limit=page_size, **filters)}")

    def cancel(self, job_id: int, reason: str = "") -> Job:
        return cast(Job, self._about("job", job_id, "POST", "cancel/", {"reason": reason}))

    def first_failure(self, job_id: int, attempt: int | None = None) -> FirstFailure:
        """Find the rank that failed first: by default in the latest attempt, or else the one before."""
        return cast(FirstFailure, self._about("job", job_id, "GET", f"failure/{_query(attempt=attempt)}"))

    def logs(
        self,
        job_id: int,
        rank: int = 0,
        offset: int = 0,
        attempt: int | None = None,
        launch: int | None = None,
    ) -> Logs:
        query = _query(rank=rank, offset=offset, attempt=attempt, launch=launch)
        return cast(Logs, self._about("job", job_id, "GET", f"logs/{query}"))

    def wait(
        self,
        job_id: int,
        *,
        until_running: bool = False,
        timeout_s: float | None = None,
        on_outage: OnOutage | None = None,
    ) -> Job:
        """Return the job once it has finished, or as it is when the time is up."""
        deadline = time.monotonic() + (inf if timeout_s is None else timeout_s)
        job, backoff = self.job(job_id), pauses(POLL_S)
        while job["state"] not in FINISHED and not (until_running and job["state"] == "running"):
            if (left_s := deadline - time.monotonic()) <= 0:
                break
            time.sleep(min(next(backoff), left_s))
            job = _retrying(partial(self.job, job_id), on_outage, deadline)
        return job

    def output(
        self,
        job_id: int,
        rank: int = 0,
        *,
        attempt: int | None = None,
        follow: bool = False,
        on_outage: OnOutage | None = None,
    ) -> Iterator[Output]:
        """Yield one attempt's log, by default the latest. Following goes on through later attempts."""

        def call(ask: Callable[[], Answer]) -> Answer:
            return _retrying(ask, on_outage) if follow else ask()

        job = self.job(job_id)
        if attempt and attempt > max(job["attempt"], 1):
            raise ClientError(f"Job {job_id} has had no attempt {attempt}.", HTTPStatus.NOT_FOUND)
        attempt = attempt or max(job["attempt"], 1)
        launch, offset, backoff = 1, 0, pauses(POLL_S)
        while True:
            # The job was read first, so if it says that the attempt is over, this reaches the log's end.
            chunk = call(partial(self.logs, job_id, rank, offset, attempt, launch))
            launch, offset = chunk["launch"], chunk["next_offset"]
            if chunk["text"]:
                yield Output(attempt=attempt, text=chunk["text"])
                backoff = pauses(POLL_S)
            elif follow and attempt < job["attempt"]:
                attempt, launch, offset = attempt + 1, 1, 0
            elif not follow or job["state"] in FINISHED:
                return
            else:
                time.sleep(next(backoff))
                job = call(partial(self.job, job_id))

    def cluster(self) -> Cluster:
        return cast(Cluster, self.request("GET", "cluster/"))

    def fleet(self, slice_nodes: int | None = None, *, gpu_type: str | None = None) -> Fleet:
        return cast(Fleet, self.request("GET", f"fleet/{_query(slice=slice_nodes, gpu_type=gpu_type)}"))

    def racks(self, slice_nodes: int | None = None, *, gpu_type: str | None = None) -> Iterator[Rack]:
        return self.pages(f"racks/{_query(slice=slice_nodes, gpu_type=gpu_type)}")

    def aliases(self) -> dict[str, str]:
        """Map the name of each rack that has an alias to that alias."""
        return {rack["name"]: rack["alias"] for rack in self.pages("fleet/aliases/")}

    def set_alias(self, rack: str, alias: str) -> Rack:
        """Give a rack the name that people use. An empty one clears it."""
        return cast(Rack, self._about("rack", rack, "POST", "alias/", {"alias": alias}))

    def nodes(self, rack: str | None = None, *, page_size: int | None = None) -> Iterator[Node]:
        return self.pages(f"nodes/{_query(rack=rack, limit=page_size)}")

    def import_fleet(
        self, data: bytes, *, dry_run: bool = False, gpus_per_node: int | None = None
    ) -> FleetChanges:
        query = _query(dry_run=dry_run, gpus_per_node=gpus_per_node)
        return cast(FleetChanges, self.request("POST", f"fleet/import/{query}", data))

    def hold(
        self,
        kind: Kind,
        name: str,
        reason: str = "",
        *,
        starts_at: datetime | None = None,
        ends_at: datetime | None = None,
        team: str | None = None,
    ) -> Hold:
        """Keep new work off a node or rack. With a team, reserve it for them."""
        times = {"starts_at": starts_at, "ends_at": ends_at}
        body = {field: moment.astimezone().isoformat() for field, moment in times.items() if moment}
        if team is not None:
            body["team"] = team
        return cast(Hold, self._about(kind, name, "POST", "hold/", {"reason": reason, **body}))

    def release(self, kind: Kind, name: str, reason: str = "", *, hold_id: int | None = None) -> Node | Rack:
        """Lift one hold by its id, or else your own."""
        body: dict[str, object] = {"reason": reason, "id": hold_id}
        return cast(Node | Rack, self._about(kind, name, "POST", "release/", body))

    def preview_failure(self, kind: Kind, name: str) -> Preview:
        """Say what `fail` would do to each job. Nothing changes."""
        return cast(Preview, self._about(kind, name, "POST", "fail-preview/", {}))

    def fail(self, kind: Kind, name: str, reason: str = "") -> Node | Rack:
        return cast(Node | Rack, self._about(kind, name, "POST", "fail/", {"reason": reason}))

    def repair(self, kind: Kind, name: str, reason: str = "", *, skip_check: bool = False) -> Node | Rack:
        """Return it to service. A node stays failed until it has passed the policy's check, if any."""
        body: dict[str, object] = {"reason": reason, "skip_check": skip_check}
        return cast(Node | Rack, self._about(kind, name, "POST", "repair/", body))

    def profiles(self) -> Iterator[Profile]:
        return self.pages("profiles/")

    def profile(self, name: str) -> Profile:
        return cast(Profile, self._about("profile", name, "GET"))

    def add_profile(self, name: str, **fields: object) -> Profile:
        return cast(Profile, self.request("POST", "profiles/", {"name": name, **fields}))

    def change_profile(self, name: str, **fields: object) -> Profile:
        """Replace the fields that are given. `options` is replaced as a whole."""
        return cast(Profile, self._about("profile", name, "PATCH", body=fields))

    def teams(self) -> Iterator[Team]:
        return self.pages("teams/")

    def team(self, name: str) -> Team:
        return cast(Team, self._about("team", name, "GET"))

    def add_team(self, name: str, **limits: object) -> Team:
        return cast(Team, self.request("POST", "teams/", {"name": name, **limits}))

    def change_team(self, name: str, **limits: object) -> Team:
        """Set the limits that are given. None is no limit."""
        return cast(Team, self._about("team", name, "PATCH", body=limits))

    def user(self, name: str) -> User:
        return cast(User, self._about("user", name, "GET"))

    def change_user(self, name: str, **fields: object) -> User:
        return cast(User, self._about("user", name, "PATCH", body=fields))

    def propose_plan(
        self,
        slice_nodes: int | None = None,
        *,
        slices: int | None = None,
        rack: str | None = None,
        gpu_type: str | None = None,
    ) -> Plan:
        """Ask for a defragmentation plan. Nothing moves until it is applied."""
        body: dict[str, object] = {"slice_nodes": slice_nodes, "slices": slices, "rack": rack}
        body |= {"gpu_type": gpu_type} if gpu_type else {}
        return cast(Plan, self.request("POST", "defrag-plans/", body))

    def plan(self, plan_id: int) -> Plan:
        return cast(Plan, self._about("defrag-plan", plan_id, "GET"))

    def apply_plan(self, plan_id: int) -> Plan:
        return cast(Plan, self._about("defrag-plan", plan_id, "POST", "apply/", {}))

    def abort_plan(self, plan_id: int) -> Plan:
        return cast(Plan, self._about("defrag-plan", plan_id, "POST", "abort/", {}))

    def start_replay(self, days: int | None = None, movable_share: float | None = None) -> Replay:
        """Have the server work out what steering would have gained."""
        given = {"days": days, "movable_share": movable_share}
        body: dict[str, object] = {name: value for name, value in given.items() if value is not None}
        return cast(Replay, self.request("POST", "replays/", body))

    def replay(self, replay_id: int) -> Replay:
        return cast(Replay, self._about("replay", replay_id, "GET"))

    def wait_for_replay(self, replay_id: int, on_progress: Callable[[float], object] | None = None) -> Replay:
        """Return the replay once it is done or has failed."""
        replay, told = self.replay(replay_id), 0.0
        while replay["state"] == "running":
            if on_progress and replay["progress"] != told:
                on_progress(told := replay["progress"])
            time.sleep(POLL_S)
            replay = _retrying(partial(self.replay, replay_id), None)
        return replay

    def replay_report(self, replay_id: int) -> str:
        """Return a finished replay's report, as HTML."""
        return cast(str, self._about("replay", replay_id, "GET", "report/"))

    def _about(
        self, kind: str, key: int | str, method: str, rest: str = "", body: dict[str, object] | None = None
    ) -> Any:
        try:
            return self.request(method, f"{kind}s/{quote(str(key), safe='', errors='replace')}/{rest}", body)
        except ClientError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                raise ClientError(f"{self.url} has no {kind} {key}.", error.status) from None
            raise


def _retrying(ask: Callable[[], Answer], on_outage: OnOutage | None, deadline: float = inf) -> Answer:
    """Repeat a read until the server answers, so that its restart does not end a long wait."""
    deadline, backoff, is_reported = min(deadline, time.monotonic() + OUTAGE_S), pauses(), False
    while True:
        try:
            return ask()
        except ClientError as error:
            left_s = deadline - time.monotonic()
            if error.status not in PASSING or left_s <= 0:
                raise
            if on_outage and not is_reported:
                on_outage(error)
                is_reported = True
            time.sleep(min(max(error.retry_after_s, next(backoff)), left_s))


def _query(**given: object) -> str:
    pairs = {name: int(it) if isinstance(it, bool) else it for name, it in given.items() if it is not None}
    return f"?{urlencode(pairs, errors='replace')}" if pairs else ""
