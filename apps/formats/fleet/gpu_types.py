"""One spelling for a GPU type, whichever source names it."""

import re

MAX_TYPE_CHARACTERS = 100
# The maker's name, and what GPU Feature Discovery adds for a GPU that is shared or partitioned.
_TRIMMINGS = re.compile(r"^(?:NVIDIA|TESLA)-|-SHARED$|-MIG-.*")


def gpu_type_named(product: str) -> str:
    """Return `GB200` for the likes of `NVIDIA-GB200`, `nvidia_gb200` and `NVIDIA-GB200-SHARED`."""
    return _TRIMMINGS.sub("", "-".join(product.upper().replace("_", " ").split()))[:MAX_TYPE_CHARACTERS]
