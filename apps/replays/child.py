"""The process that plays one replay. It prints its progress and then its findings, as lines of JSON."""

import json
import os
import signal
import sys
import time

NICENESS = 10
"""Leaves the child a tenth of a busy core. With less, it could be silent for long enough to seem hung."""
REPORT_EVERY_S = 1


def main(replay_id: int) -> None:
    os.nice(NICENESS)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly once nobody listens.
    pipe, sys.stdout = sys.stdout, sys.stderr

    import django

    django.setup()

    from apps.replays.models import Replay
    from apps.replays.playing import play

    reported_s = 0.0

    def report(share: float) -> None:
        nonlocal reported_s
        if time.monotonic() - reported_s >= REPORT_EVERY_S:
            reported_s = time.monotonic()
            print(json.dumps({"progress": round(share, 3)}), file=pipe, flush=True)

    findings = play(Replay.objects.get(id=replay_id), report)
    print(json.dumps({"findings": findings}), file=pipe, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
