"""How Slurm's `sacct` spells things, as text and as JSON."""

import re
from collections.abc import Mapping

from apps.formats.cells import whole_number
from apps.formats.table import DELIMITERS
from apps.formats.text import sample

COMMAND = (
    "sacct --allusers --allocations --duplicates --parsable2 --noconvert --starttime=now-30days "
    "--format=JobID,Submit,Eligible,Start,End,ElapsedRaw,TimelimitRaw,NNodes,AllocTRES,State"
)
# Users write these fields, and sacct prints them as they are, pipes included.
FREE_TEXT = (
    *("JobName", "Comment", "AdminComment", "SystemComment", "Constraints", "Extra", "Licenses"),
    *("SubmitLine", "WorkDir", "StdIn", "StdOut", "StdErr"),
)
UNFINISHED_STATES = frozenset(["RUNNING", "SUSPENDED"])
STEP_ID = re.compile(r"[0-9]+(?:[_+][0-9]+)?\.\S+")

_KIBI = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?)[Kk]")
_HEADER = re.compile(
    r"^[A-Za-z]++([^A-Za-z0-9\n]{1,20}+)[A-Za-z]++(?:\1[A-Za-z]++)++\1?[ \t]*+$", re.MULTILINE
)


def chosen_delimiter(text: str) -> str:
    """Return what `sacct --delimiter` put between the headings, unless any table might have it."""
    for header in _HEADER.finditer(sample(text)):
        if "submit" in header[0].casefold().rstrip().split(delimiter := header[1]):
            return "" if delimiter.strip(" ") in ("", *DELIMITERS) else delimiter
    return ""


def quantity(cell: str) -> int:
    """Read a count, which sacct without --noconvert may print as `1.50K` for 1,536."""
    kibi = _KIBI.fullmatch(cell)
    return round(float(kibi[1]) * 1024) if kibi else whole_number(cell)


def nodes_and_gpus(cell: str) -> tuple[int | None, int]:
    """Return the nodes and GPUs in a list of trackable resources, such as `cpu=8,gres/gpu=4,node=1`."""
    counts = {}
    for resource in cell.casefold().split(","):
        name, equals, amount = resource.strip().partition("=")
        if not equals:
            raise ValueError("is not a list such as cpu=8,gres/gpu=4,node=1")
        if name == "node" or is_gpu(name):
            counts[name] = quantity(amount)
    return counts.get("node"), gpus_among(counts)


def is_gpu(resource: str) -> bool:
    return resource.partition(":")[0] == "gres/gpu"


def gpus_among(counts: Mapping[str, int]) -> int:
    """Return the total of GPUs: `gres/gpu` if it is tracked, else the sum of the likes of `gres/gpu:b200`."""
    return counts.get("gres/gpu") or sum(number for name, number in counts.items() if is_gpu(name))
