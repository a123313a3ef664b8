"""The Unix user that jobs run as."""

import os
import pwd
import stat
from dataclasses import dataclass
from pathlib import Path

from apps.backends.base import BackendUnavailable


class CannotRun(Exception):
    """The console's settings allow no job to run. The message says what to change."""


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    uid: int
    gid: int
    home: str

    @property
    def is_the_consoles(self) -> bool:
        return self.uid == os.geteuid()

    def give(self, path: Path) -> None:
        if not self.is_the_consoles:
            os.chown(path, self.uid, self.gid, follow_symlinks=False)


def job_uid(user: str) -> int:
    """Return the uid that our jobs run as. A failed look-up raises, or else they would look lost."""
    try:
        return pwd.getpwnam(user).pw_uid if user else os.geteuid()
    except KeyError:
        raise BackendUnavailable(f"the console's host has no user {user} (RACKCONSOLE_SLURM_USER)") from None


def job_account(user: str, folder: Path) -> Account:
    """Return the account that jobs run as: the named user, or else the console's own unless it is root."""
    own_uid = os.geteuid()
    if not user and own_uid == 0:
        raise CannotRun("the console runs as root, and so would jobs; set RACKCONSOLE_SLURM_USER")
    try:
        entry = pwd.getpwnam(user) if user else pwd.getpwuid(own_uid)
    except KeyError:
        raise CannotRun(f"the console's host has no user {user or own_uid}") from None
    account = Account(entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir)
    if not account.is_the_consoles:
        if own_uid != 0:
            raise CannotRun(f"only root can submit jobs as another user; run the console as {user}")
        _check_out_of_reach(folder, account)
    return account


def _check_out_of_reach(folder: Path, account: Account) -> None:
    """Raise if a job could put a symlink anywhere on the way to `folder`, under which root writes."""
    real, groups = folder.resolve(), os.getgrouplist(account.name, account.gid)
    for path in filter(Path.exists, {real, *real.parents, *folder.parents}):
        status = path.stat()
        writable = status.st_mode & (stat.S_IWOTH | (stat.S_IWGRP if status.st_gid in groups else 0))
        protects_entries = status.st_mode & stat.S_ISVTX and path != real
        if status.st_uid == account.uid or (writable and not protects_entries):
            raise CannotRun(f"{account.name} can write to {path}; only root may, for RACKCONSOLE_SLURM_DIR")
