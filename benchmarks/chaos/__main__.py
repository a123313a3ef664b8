"""Runs the faults and prints the checks. Run as `python -m benchmarks.chaos --faults 1000 --seed 1`."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from math import inf
from pathlib import Path
from statistics import median

from benchmarks.chaos.checks import breaches
from benchmarks.chaos.evidence import Evidence
from benchmarks.chaos.run import run


def main() -> int:
    parser = argparse.ArgumentParser(description="Break a private installation while jobs flow through it.")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", action="store_true", help="keep the logs even if every check passes")
    options = parser.parse_args()
    folder, began_s = Path(tempfile.mkdtemp(prefix="rackconsole-chaos-")), time.monotonic()
    seen = run(
        folder,
        options.faults,
        options.seed,
        lambda line: print(f"{time.monotonic() - began_s:.0f} s: {line}", file=sys.stderr),
    )
    print(f"{len(seen.faults)} faults in {time.monotonic() - began_s:.0f} s, seed {options.seed}")
    report(seen)
    found = breaches(seen)
    for check, lines in found.items():
        print(f"{'FAILED' if lines else 'ok'}: {check.replace('_', ' ')}", *lines[:10], sep="\n    ")
    if (failed := any(found.values())) or options.keep:
        print(f"The logs are in {folder}")
    else:
        shutil.rmtree(folder)
    return int(failed)


def report(seen: Evidence) -> None:
    for kind in sorted({fault.kind for fault in seen.faults}):
        faults = [fault for fault in seen.faults if fault.kind == kind]
        back_s = [fault.back_after_s or inf for fault in faults]
        print(f"{kind}: {len(faults)}; loops back in {median(back_s):.1f} s, at worst {max(back_s):.1f} s")
        if out_s := [fault.node_out_s for fault in faults if fault.node_out_s is not None]:
            print(f"    a broken node was out in {median(out_s):.1f} s, at worst {max(out_s):.1f} s")
        for what, times in sorted(Counter(hit for fault in faults for hit in fault.hit).items()):
            print(f"    {what}: {times}")
    submits_s = [fault.submit_s for fault in seen.faults if fault.submit_s is not None]
    print(f"slowest submit without Redis: {max(submits_s, default=0):.2f} s")
    print(f"jobs accepted: {len(seen.asked.accepted)}; launches: {len(seen.launches)}")
    print(f"nodes failed: {len(seen.asked.outages)}")
    stops = {(launch.job, launch.attempt, launch.cause) for launch in seen.launches.values() if launch.cause}
    print("attempts stopped:", dict(Counter(cause for *_, cause in stops)))
    print(f"alerts: {seen.asked.alerts}; jobs over quota: {seen.asked.over_quota}")


if __name__ == "__main__":
    sys.exit(main())
