"""Starting one rank, at most once."""

import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path

from apps.backends.local.files import write_once
from apps.backends.local.processes import MARKER, Leader
from apps.backends.local.record import Kind, LaunchRecord

_WRAPPER = Path(__file__).with_name("wrapper.sh")
_INHERITED = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER")


class CannotStart(Exception):
    """The rank cannot start, and trying again would not help. The message is for the job's owner."""


def start(record: LaunchRecord, script: str, variables: Mapping[str, str], workdir: Path) -> None:
    """Spawn a wrapper and claim the launch in its name.

    The wrapper waits for its input to close, and runs the job only if the claim then names it. So if we die
    before claiming, the launch can still be started; and if we die afterwards, it runs without us.
    """
    _check_text("The command", script)
    command = _command(record, variables, workdir)
    write_once(record.script, script)
    write_once(record.command, command)
    record.reserve_exit()
    wrapper = subprocess.Popen(
        ["/bin/sh", _WRAPPER, record.folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=record.folder,
        env={name: os.environ[name] for name in _INHERITED if name in os.environ},
        start_new_session=True,
    )
    assert wrapper.stdin is not None
    with wrapper.stdin:
        leader = Leader.of(wrapper.pid)
        # Only its parent can reap it, and this process may never be asked about the launch again.
        threading.Thread(target=wrapper.wait, name=f"reap-{record.id}", daemon=True).start()
        record.try_claim(Kind.PROCESS, str(leader))


def refuse(record: LaunchRecord, reason: str) -> None:
    if record.try_claim(Kind.REFUSED, reason):
        write_once(record.log, f"rackconsole: {reason}\n")


def _command(record: LaunchRecord, variables: Mapping[str, str], workdir: Path) -> str:
    """Return the shell lines that become the rank. They go in a file, as any user can read arguments."""
    bash = shutil.which("bash")
    if bash is None:
        raise CannotStart("bash is not on the console's PATH.")
    for name, value in variables.items():
        if not name or "=" in name:
            raise CannotStart(f"{name!r} cannot be the name of a variable.")
        _check_text(f"The variable {name!r}", name + value)
    assignments = [f"{name}={value}" for name, value in {**variables, MARKER: record.folder}.items()]
    arguments = ["/usr/bin/env", "--", *assignments, bash, str(record.script)]
    return f"cd {shlex.quote(str(workdir))} || exit\nexec {shlex.join(arguments)}\n"


def _check_text(what: str, text: str) -> None:
    try:
        os.fsencode(text)
    except UnicodeError:
        raise CannotStart(f"{what} is not valid text.") from None
    if "\0" in text:
        raise CannotStart(f"{what} has a NUL character in it.")
