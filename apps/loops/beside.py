"""A thread that runs tasks one at a time beside a worker, which stays free for urgent ones."""

import threading
from queue import SimpleQueue
from typing import Any

from django.db import close_old_connections


class Beside:
    def __init__(self) -> None:
        self._tasks: SimpleQueue[Any] = SimpleQueue()
        self._waiting: set[str] = set()
        threading.Thread(target=self._work, name="beside", daemon=True).start()

    def run(self, task: Any) -> None:
        """Have a Celery task run after those that came before it, unless it is waiting already."""
        if task.name not in self._waiting:
            self._waiting.add(task.name)
            self._tasks.put(task)

    def _work(self) -> None:
        while True:
            task = self._tasks.get()
            self._waiting.remove(task.name)
            close_old_connections()
            task.apply()  # Celery logs what it raises.
