"""A local backend with shorthands for the tests."""

import time

import psutil

from apps.backends.base import AttemptSpec, LaunchRef, Phase, RankSpec, StopRequest
from apps.backends.local import LocalBackend


def attempt(nodes=1, **fields):
    ranks = tuple(RankSpec(rank, f"n{rank}", f"rack{rank // 2}", (0, 1, 2, 3)) for rank in range(nodes))
    usual = {"job_id": 7, "attempt": 1, "name": "train", "slice_nodes": 1, "grace_s": 90, "ranks": ranks}
    return AttemptSpec(**usual | fields)


def until(condition):
    """The condition's first true value. The deadline only turns a hang into a failure."""
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Host:
    def __init__(self, root):
        self.root = root
        self.backend = LocalBackend(root, run_commands=True)
        self.work = root / "jobs" / "7" / "work"
        self._launches = []

    def new_launch(self, rank=0):
        self._launches.append(LaunchRef(len(self._launches) + 1, 7, 1, rank, f"n{rank}"))
        return self._launches[-1]

    def start(self, run="", rank=0, **fields):
        launch = self.new_launch(rank)
        self.backend.launch(attempt(run=run, **fields), [launch])
        return launch

    def folder(self, launch):
        return self.root / "launches" / str(launch.id)

    def wrapper_pid(self, launch):
        return int((self.folder(launch) / "claim").read_text().split()[1])

    def status(self, launch):
        return self.backend.observe([launch]).get(launch.id)

    def stop(self, launch, grace_s=600):
        self.backend.stop([StopRequest(launch, grace_s)])

    def end_of(self, launch):
        until(lambda: self.status(launch).phase is Phase.GONE)
        return self.status(launch)

    def log(self, launch):
        return self.backend.logs(launch, 0, 100_000).text

    def await_log(self, launch, text="\n"):
        until(lambda: self.status(launch) and text in self.log(launch))
        return self.log(launch)

    def output(self, run, **fields):
        launch = self.start(run, **fields)
        assert self.end_of(launch).exit_code == 0, self.log(launch)
        return self.log(launch)

    def stop_everything(self):
        self.backend.stop([StopRequest(launch, 0) for launch in self._launches])
        for launch in self._launches:
            self.end_of(launch)
