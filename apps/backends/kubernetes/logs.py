"""A pod's output. Kubernetes drops it with the pod, so a copy is saved before we delete one."""

import logging
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from apps.backends.base import BackendUnavailable, LaunchRef, LogChunk
from apps.backends.kubernetes.api import Api, Refusal
from apps.backends.kubernetes.manifests import CONTAINER
from apps.backends.kubernetes.pods import OurPod
from apps.backends.local.logs import read_chunk

logger = logging.getLogger(__name__)

MAX_BYTES = 64 * 2**20
MAX_FOLLOWED = 128
PATIENCE_S = 2
"""How long to wait for a log. A dead node never answers, and its pod must be stopped all the same."""


class Logs:
    def __init__(self, api: Api, folder: Path) -> None:
        self._api, self._folder = api, folder
        self._followers = threading.Semaphore(MAX_FOLLOWED)

    def read(self, launch: LaunchRef, pod: OurPod | None, offset: int, limit: int) -> LogChunk:
        if pod and pod.has_started:
            # The API cannot start at an offset, but it can stop at one.
            size = MAX_BYTES if offset < 0 else min(MAX_BYTES, offset + limit + 4)
            with tempfile.TemporaryDirectory() as folder:
                copy = Path(folder, "log")
                try:
                    self._download(pod, copy, {"limitBytes": size})
                    return read_chunk(copy, offset, limit, complete=pod.has_finished)
                except Refusal:
                    logger.debug("%s has no log any more", pod.path)
        return read_chunk(self._file(launch), offset, limit, complete=pod is None)

    def save(self, pod: OurPod) -> None:
        """Save the pod's log. A running one is followed to its end, as its words after TERM matter most."""
        if not pod.has_started:
            return
        if pod.has_finished or not self._followers.acquire(blocking=False):
            self._keep(pod, {}, PATIENCE_S)
            return
        opened = threading.Event()

        def follow() -> None:
            try:
                self._keep(pod, {"follow": "true"}, pod.grace_s + 60, opened.set)
            finally:
                opened.set()
                self._followers.release()

        threading.Thread(target=follow, name="pod-log", daemon=True).start()
        opened.wait(PATIENCE_S)

    def _keep(
        self,
        pod: OurPod,
        query: dict[str, object],
        timeout_s: float,
        opened: Callable[[], None] | None = None,
    ) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._download(pod, self._file(pod.launch), {"limitBytes": MAX_BYTES, **query}, timeout_s, opened)
        except (BackendUnavailable, OSError) as error:
            logger.warning("The log of %s was not saved in full: %s", pod.path, error)

    def _download(
        self,
        pod: OurPod,
        target: Path,
        query: dict[str, object],
        timeout_s: float | None = None,
        opened: Callable[[], None] | None = None,
    ) -> None:
        query = {"container": CONTAINER, **query}
        with (
            self._api.open("GET", f"{pod.path}/log", query, timeout_s=timeout_s) as response,
            target.open("wb", buffering=0) as file,
        ):
            if opened:
                opened()
            file.writelines(response.stream())

    def _file(self, launch: LaunchRef) -> Path:
        return self._folder / f"{launch.job_id}-{launch.attempt}-{launch.rank}-{launch.id}.log"
