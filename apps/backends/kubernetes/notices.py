"""Tells people about their workloads, in one Event for each object, which is rewritten as things change."""

import logging
import time
from datetime import UTC, datetime
from http import HTTPStatus
from typing import NamedTuple

from apps.backends.base import BackendUnavailable
from apps.backends.kubernetes.api import Api, Refusal, for_each
from apps.clusters.kubernetes.steered import SteeredWorkload

logger = logging.getLogger(__name__)

PODS_TOLD = 64
"""How many of a gang's waiting pods get the Event too, lowest ranks first."""
WRITES_IN_ONE_PASS = 48
QUIET_S = 10
"""The least time between two writes about one object."""
NO_LONGER = "It is no longer waiting."


class Subject(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str


class Notices:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._unsent: dict[Subject, str] = {}
        self._sent_s: dict[Subject, float] = {}

    def add(self, workload: SteeredWorkload, reason: str) -> None:
        """Queue the words for the workload's owner and its waiting pods, in place of any not yet sent."""
        if owner := workload.owner:
            self._unsent[Subject(owner.api_version, owner.kind, owner.namespace, owner.name, owner.uid)] = (
                reason
            )
        waiting = [pod for pod in workload.members if not (pod.node or pod.is_terminating)]
        for pod in workload.members:
            self._unsent.pop(Subject("v1", "Pod", pod.namespace, pod.name, pod.uid), None)
        for pod in waiting[:PODS_TOLD] if reason else ():
            self._unsent[Subject("v1", "Pod", pod.namespace, pod.name, pod.uid)] = reason

    def send_some(self) -> None:
        now_s = time.monotonic()
        self._sent_s = {subject: at_s for subject, at_s in self._sent_s.items() if now_s - at_s < QUIET_S}
        due = [subject for subject in self._unsent if subject not in self._sent_s]
        due = sorted(due, key=lambda subject: subject.kind == "Pod")[:WRITES_IN_ONE_PASS]
        self._sent_s |= dict.fromkeys(due, now_s)
        for_each(self._send, due)

    def _send(self, subject: Subject) -> None:
        try:
            self._write(subject, self._unsent[subject])
        except Refusal as refusal:
            logger.warning("Could not write an Event for %s/%s. %s", subject.namespace, subject.name, refusal)
        except BackendUnavailable:
            return  # It stays queued.
        del self._unsent[subject]

    def _write(self, subject: Subject, reason: str) -> None:
        events, name = f"/api/v1/namespaces/{subject.namespace}/events", f"rackconsole.{subject.uid}"
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        news = {"type": "Warning" if reason else "Normal", "message": reason or NO_LONGER}
        news |= {"firstTimestamp": now, "lastTimestamp": now}
        try:
            self._api.patch(f"{events}/{name}", news)
        except Refusal as refusal:
            if refusal.code != HTTPStatus.NOT_FOUND:
                raise
            about = dict(zip(("apiVersion", "kind", "namespace", "name", "uid"), subject, strict=True))
            source = {"reason": "Placement", "source": {"component": "rackconsole"}, "count": 1}
            self._api.create(events, {"metadata": {"name": name}, "involvedObject": about, **source, **news})
