"""A slim copy of one kind of object: listed once, then kept current by short watches."""

import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Generic, TypeVar

from apps.backends.kubernetes.api import Api, Refusal
from apps.clusters.kubernetes.objects import Object

logger = logging.getLogger(__name__)

T = TypeVar("T")

MAX_GAP_S = 60
"""After longer than this, a short watch may not get through all that has happened."""
RELIST_S = 600
"""A watch can go quiet without saying so, as when etcd is restored to an earlier version."""


class Mirror(Generic[T]):
    def __init__(self, api: Api, path: str, read: Callable[[Object], T | None], fields: str = "") -> None:
        self._api, self._path, self._read, self._fields = api, path, read, fields
        self._listed_s = self._refreshed_s = 0.0
        self.version = ""
        self.items: dict[tuple[str, str], T] = {}

    def refresh(self) -> None:
        now_s = time.monotonic()
        is_recent = now_s - self._refreshed_s < MAX_GAP_S and now_s - self._listed_s < RELIST_S
        if not (self.version and is_recent and self._catch_up()):
            self._list()
            self._listed_s = now_s
        self._refreshed_s = time.monotonic()

    def _list(self) -> None:
        """List every object, and only then replace the copy: half a list would look like lost nodes."""
        items: dict[tuple[str, str], T] = {}
        for page in self._api.pages(self._path, fieldSelector=self._fields):
            for item in page["items"]:
                self._store(items, item)
        self.items, self.version = items, page["metadata"].get("resourceVersion", "")

    def _catch_up(self) -> bool:
        """Apply the changes since our version. Returns False if the server has forgotten that version."""
        try:
            for event in self._api.watch(
                self._path, fieldSelector=self._fields, resourceVersion=self.version
            ):
                item = event["object"]
                if event["type"] == "DELETED":
                    self.items.pop(_key(item), None)
                elif event["type"] != "BOOKMARK":
                    self._store(self.items, item)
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
            items.pop(_key(item), None)
        else:
            items[_key(item)] = slim


def _key(item: Object) -> tuple[str, str]:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]
