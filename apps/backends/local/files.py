"""Small files that several processes share without a lock."""

import os
import tempfile
from pathlib import Path


def write_once(path: Path, text: str) -> bool:
    """Create the file whole, or not at all. False if somebody else was first."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(os.fsencode(text))
        path.hardlink_to(draft)
    except FileExistsError:
        return False
    finally:
        draft.unlink()
    return True


def read_if_present(path: Path) -> str | None:
    try:
        return os.fsdecode(path.read_bytes())
    except FileNotFoundError:
        return None
