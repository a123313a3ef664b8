import sys
from importlib import import_module

from benchmarks.stack import installation

PARTS = ["placing", "submitting", "latency", "resting", "passes", "history", "scale"]


def main(parts: list[str]) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {min(unknown)!r}. There are: {', '.join(PARTS)}.")
    sys.stdout.reconfigure(line_buffering=True)
    with installation():
        for part in parts or PARTS:
            import_module(f"{__package__}.{part}").measure()


main(sys.argv[1:])
