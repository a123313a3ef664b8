"""Runs the replay that was asked for in a child process, where it holds no worker and no interpreter lock.

The child only reads, so at its low priority it can hold no lock that a scheduler waits for. It reports on
a pipe, and so ends with its parent. The lease then expires, and another worker starts the replay again.
"""

import json
import os
import subprocess
import sys
import threading

from django.db import connection

from apps.loops import lease, outages
from apps.replays import services
from apps.replays.models import Replay, ReplayState

MOST_TRIES = 3


def start() -> None:
    """Return at once, having left a thread to see to the replay, if one was asked for."""
    if Replay.objects.filter(state=ReplayState.RUNNING).exists():
        threading.Thread(target=_run_in_thread, name="replay", daemon=True).start()


def _run_in_thread() -> None:
    try:
        run()
    except lease.LeaseLost:
        pass
    except outages.DATABASE_TROUBLE as error:
        outages.warn("A replay is waiting for the database", error)
    finally:
        connection.close()


def run() -> None:
    with lease.holding("replay") as holder:
        if not holder or not (replay := Replay.objects.filter(state=ReplayState.RUNNING).first()):
            return
        if replay.tries >= MOST_TRIES:
            replay.state = ReplayState.FAILED
            replay.error = f"It was cut short {MOST_TRIES} times. The server's log may say why."
            replay.save()
            return
        replay.tries, replay.progress = replay.tries + 1, 0
        replay.save()
        with _child(replay) as child:
            for line in child.stdout or ():
                if not line.endswith("\n"):  # It was killed as it wrote.
                    return
                news = json.loads(line)
                with holder.transaction():
                    if "findings" in news:
                        services.finish(replay, news["findings"])
                    else:
                        Replay.objects.filter(id=replay.id).update(progress=news["progress"])


def _child(replay: Replay) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "apps.replays.child", str(replay.id)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        # Out of Ctrl-C's reach. A session of its own would get a full share of the CPU, however nice.
        process_group=0,
    )
