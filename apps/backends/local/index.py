"""Lists the launches that have not finished, and reads their folder again only if it may have changed."""

import time
from pathlib import Path

COARSEST_TICK_S = 2
"""Changes within one tick of a file system's clock leave the folder's time the same."""


class Index:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._modified_ns, self._noticed_s = 0, 0.0
        self._settled: frozenset[int] | None = None

    def ids(self) -> frozenset[int]:
        modified_ns, now_s = self._folder.stat().st_mtime_ns, time.monotonic()
        if modified_ns != self._modified_ns:
            self._modified_ns, self._noticed_s, self._settled = modified_ns, now_s, None
        if self._settled is not None:
            return self._settled
        ids = frozenset(int(path.name) for path in self._folder.iterdir() if path.name.isdecimal())
        if now_s - self._noticed_s > COARSEST_TICK_S:
            self._settled = ids
        return ids
