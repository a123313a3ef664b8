"""Runs the faults and prints the checks. Run as `python -m benchmarks.chaos.clusters slurm --faults 100`."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from pprint import pformat
from statistics import median

from benchmarks.chaos.clusters import kubernetes, slurm
from benchmarks.chaos.clusters.checks import breaches
from benchmarks.chaos.clusters.evidence import Evidence
from benchmarks.chaos.clusters.run import WORK, run

CLUSTERS = {"kubernetes": kubernetes.running, "slurm": slurm.running}


def main() -> int:
    parser = argparse.ArgumentParser(description="Break a private cluster and the console that steers it.")
    parser.add_argument("cluster", choices=CLUSTERS)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgres", action="store_true", help="use PostgreSQL, and a standby server too")
    parser.add_argument("--keep", action="store_true", help="keep the logs even if every check passes")
    options = parser.parse_args()
    folder, began_s = Path(tempfile.mkdtemp(prefix="rackconsole-chaos-")), time.monotonic()
    print(f"The logs are in {folder}", file=sys.stderr)
    with CLUSTERS[options.cluster](folder) as cluster:
        seen = run(cluster, folder, options.faults, options.seed, on_postgres=options.postgres, tell=tell)
    (folder / "evidence.txt").write_text(pformat(seen, width=160))
    print(f"{len(seen.faults)} faults in {time.monotonic() - began_s:.0f} s, seed {options.seed}")
    report(seen)
    found = breaches(seen)
    for check, lines in found.items():
        print(f"{'FAILED' if lines else 'ok'}: {check.replace('_', ' ')}", *lines[:10], sep="\n    ")
    if not ((failed := any(found.values())) or options.keep):
        shutil.rmtree(folder)
    return int(failed)


def tell(line: str) -> None:
    print(time.strftime("%X"), line, file=sys.stderr)


def report(seen: Evidence) -> None:
    for kind in sorted({fault.kind for fault in seen.faults}):
        back_s = [fault.back_after_s for fault in seen.faults if fault.kind == kind]
        print(f"{kind}: {len(back_s)}; back in {median(back_s):.1f} s, at worst {max(back_s):.1f} s")
    during = Counter(work for fault in seen.faults for work in fault.during)
    print("faults during a", ", ".join(f"{work}: {during[work]}" for work in WORK))
    starts = sum(note.what == "started" for note in seen.notes)
    print(f"jobs: {len(seen.records)}; ranks started: {starts}")
    deaths = sum(outage.has_died for outage in seen.outages)
    print(f"nodes that died: {deaths}; nodes with a GPU's error: {len(seen.outages) - deaths}")
    print(f"plans applied: {seen.plans}; moves: {sum(seen.moves.values())}")


if __name__ == "__main__":
    sys.exit(main())
