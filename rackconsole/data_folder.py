"""The folder that holds the secret key, the SQLite database and the local ranks' files."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rackconsole.environment import CannotStart

DATABASE = "rackconsole.sqlite3"
SECRET_KEY = "secret-key"


def create(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise CannotStart(
            f"RACKCONSOLE_DATA_DIR: cannot make the folder {folder}: {error.strerror}."
        ) from None
    return folder


def create_private(path: Path) -> Path:
    """Make the file if need be, for its owner only: a folder that we did not make may be open to others."""
    try:
        # Never open a file that exists: closing it would drop this process's SQLite locks on it.
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise CannotStart(f"RACKCONSOLE_DATA_DIR: cannot write {path}: {error.strerror}.") from None
    return path


@contextmanager
def lock(path: Path, *, if_taken: str = "") -> Iterator[None]:
    """Wait for the lock, or give up with the message `if_taken`. A killed process leaves no stale lock."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise CannotStart(f"RACKCONSOLE_DATA_DIR: cannot write {path}: {error.strerror}.") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if if_taken else 0))
        except BlockingIOError:
            raise CannotStart(if_taken) from None
        yield
    finally:
        os.close(descriptor)


def secret_key(folder: Path) -> str:
    """Return the secret key, made on first use. Processes that start together all get the same one."""
    path = folder / SECRET_KEY
    with lock(path):
        if not (key := path.read_text().strip()):
            key = secrets.token_urlsafe(50)
            path.write_text(key)
    return key
