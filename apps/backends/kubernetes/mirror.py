"""A slim copy of one kind of object: listed once, then kept current by a thread that watches it."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Generic, TypeVar

from apps.backends.base import BackendUnavailable
from apps.backends.kubernetes.api import Api, Refusal
from apps.clusters.kubernetes.objects import Object

logger = logging.getLogger(__name__)

T = TypeVar("T")

MAX_GAP_S = 60
"""A copy that nobody has asked for in this long is let go stale, and one this stale is listed again."""
RELIST_S = 600
"""A watch can go quiet without saying so, as when etcd is restored to an earlier version."""
WATCH_S = 20
"""How long each watch lasts, and so how long a connection that died in silence can go unnoticed."""
ASK_AGAIN_S = 60


class Mirror(Generic[T]):
    def __init__(
        self,
        api: Api,
        path: str,
        read: Callable[[Object], T | None],
        fields: str = "",
        on_leaving: Callable[[T, Object], None] | None = None,
    ) -> None:
        """`fields` narrows the list. `on_leaving` gets what a watch drops, and the object's last state."""
        self._on_leaving = on_leaving
        self._api, self.path, self._read, self._fields = api, path, read, fields
        self._listed_s = self._current_s = self._wanted_s = 0.0
        self._follower: threading.Thread | None = None
        self._items: dict[tuple[str, str], T] = {}
        self.version = ""

    @property
    def items(self) -> dict[tuple[str, str], T]:
        """Return the objects by namespace and name, as they are at this moment."""
        return self._items.copy()

    def refresh(self) -> None:
        """Bring the copy up to date, which takes no call while the thread that follows changes lives."""
        self._wanted_s = time.monotonic()
        if self._follower and self._follower.is_alive():
            return
        self._advance(watch_s=1)
        self._wanted_s = time.monotonic()
        self._follower = threading.Thread(target=self._follow, name=f"watch {self.path}", daemon=True)
        self._follower.start()

    def _follow(self) -> None:
        with suppress(BackendUnavailable):  # The next refresh meets the trouble itself, and reports it.
            while time.monotonic() - self._wanted_s < MAX_GAP_S:
                began_s = time.monotonic()
                self._advance(WATCH_S)
                time.sleep(max(0, began_s + 1 - time.monotonic()))  # A proxy may end every watch at once.

    def _advance(self, watch_s: int) -> None:
        now_s = time.monotonic()
        is_recent = now_s - self._current_s < MAX_GAP_S and now_s - self._listed_s < RELIST_S
        if not (self.version and is_recent and self._watch(watch_s)):
            self._list()
            self._listed_s = now_s
        self._current_s = time.monotonic()

    def _list(self) -> None:
        """List every object, and only then replace the copy: half a list would look like lost nodes."""
        items: dict[tuple[str, str], T] = {}
        for page in self._api.pages(self.path, fieldSelector=self._fields):
            for item in page["items"]:
                self._store(items, item)
        self._items, self.version = items, page["metadata"].get("resourceVersion", "")

    def _watch(self, for_s: int) -> bool:
        """Apply the changes since our version. Returns False if the server has forgotten that version."""
        try:
            # Narrowed by a field, a watch would show an object that leaves only as it was before the change.
            for event in self._api.watch(self.path, for_s, resourceVersion=self.version):
                item = event["object"]
                if event["type"] == "DELETED":
                    self._drop(self._items, item)
                elif event["type"] != "BOOKMARK":
                    self._store(self._items, item)
                self.version = item["metadata"]["resourceVersion"]
        except Refusal as refusal:
            if refusal.code == HTTPStatus.GONE:
                return False
            raise
        return True

    def _store(self, items: dict[tuple[str, str], T], item: Object) -> None:
        try:
            slim = self._read(item)
        except ValueError as error:
            logger.warning("Skipping %s, which cannot be read: %s", "/".join(_key(item)), error)
            return
        if slim is None:
            self._drop(items, item)
        else:
            items[_key(item)] = slim

    def _drop(self, items: dict[tuple[str, str], T], item: Object) -> None:
        if (
            self._on_leaving and _key(item) in items
        ):  # First, so that no reader finds it gone and unexplained.
            self._on_leaving(items[_key(item)], item)
        items.pop(_key(item), None)


class OptionalMirror(Mirror[T]):
    """A mirror that is empty where the cluster lacks the kind, or the account may not read it."""

    def __init__(
        self,
        api: Api,
        paths: Sequence[str],
        read: Callable[[Object], T | None],
        on_leaving: Callable[[T, Object], None] | None = None,
    ) -> None:
        """`paths` has one for each version of the kind's API, best first."""
        super().__init__(api, paths[0], read, on_leaving=on_leaving)
        self._paths, self._ask_at_s = paths, 0.0
        self.is_forbidden = False

    def refresh(self) -> None:
        if time.monotonic() < self._ask_at_s:
            return
        for path in dict.fromkeys([self.path, *self._paths] if self.version else self._paths):
            self.path = path
            try:
                super().refresh()
            except Refusal as refusal:
                if refusal.code not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                    raise
                self.is_forbidden = refusal.code == HTTPStatus.FORBIDDEN
                self._items, self.version = {}, ""
            else:
                self.is_forbidden = False
                return
        self._ask_at_s = time.monotonic() + ASK_AGAIN_S


def _key(item: Object) -> tuple[str, str]:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]
