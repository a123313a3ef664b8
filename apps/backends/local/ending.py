"""Stopping launches, and seeing each through to its end."""

import signal
from collections.abc import Iterable
from dataclasses import dataclass

from apps.backends.base import CANNOT_START, STILL_RUNNING, LaunchStatus, Phase
from apps.backends.local.processes import Leader, Member, ProcessTable
from apps.backends.local.record import Claim, Exit, Kind, LaunchRecord

_STOPPED = LaunchStatus(Phase.GONE, signalled=True)
_VANISHED = LaunchStatus(Phase.GONE, message="The process vanished and left no exit status.")
_KILLED = LaunchStatus(Phase.GONE, 128 + signal.SIGKILL, signalled=True, message="Killed after its grace.")


@dataclass(frozen=True, slots=True)
class _Ending:
    """A rank that is being stopped or whose main process has ended. Others of its processes may live on."""

    record: LaunchRecord
    leader: Leader
    leader_alive: bool
    exit: Exit | None


def request_stop(record: LaunchRecord, grace_s: int) -> None:
    if record.claim() is None:
        record.open()
        record.try_claim(Kind.WITHDRAWN)
    match record.claim():
        case Claim(Kind.HOLDING):
            record.note("stop")
        case Claim(Kind.PROCESS, detail):
            record.limit_grace(grace_s)
            leader = Leader.parse(detail)
            if leader.is_alive(record.folder) and record.exit() is None and record.note("stop"):
                leader.signal_group(signal.SIGTERM)


def signal_and_observe(records: Iterable[LaunchRecord]) -> dict[int, LaunchStatus]:
    """Send whatever signals are due, and return the status of each claimed launch."""
    statuses: dict[int, LaunchStatus] = {}
    endings: list[_Ending] = []
    for record in records:
        match _inspect(record):
            case LaunchStatus() as status:
                statuses[record.id] = status
            case _Ending() as ending:
                endings.append(ending)
    if endings:
        # Read after the records: an older table could lack the last children of a rank that has just ended.
        table = ProcessTable()
        statuses |= {ending.record.id: _advance(ending, table) for ending in endings}
    return statuses


def _inspect(record: LaunchRecord) -> LaunchStatus | _Ending | None:
    claim = record.claim()
    if claim is None:
        return None
    if claim.kind is Kind.HOLDING and not record.noted("stop"):
        return STILL_RUNNING
    if result := record.result():
        return result
    match claim.kind:
        case Kind.HOLDING | Kind.WITHDRAWN:
            return record.finish(_STOPPED)
        case Kind.REFUSED:
            return record.finish(LaunchStatus(Phase.GONE, CANNOT_START, message=claim.detail))
        case Kind.LOST:
            return record.finish(_VANISHED)
        case Kind.PROCESS:
            leader = Leader.parse(claim.detail)
            # In this order: a wrapper that is found dead has already written all that it ever will.
            alive, exit_ = leader.is_alive(record.folder), record.exit()
            if alive and exit_ is None and not record.noted("stop"):
                return STILL_RUNNING
            return _Ending(record, leader, alive, exit_)


def _advance(ending: _Ending, table: ProcessTable) -> LaunchStatus:
    record, leader = ending.record, ending.leader
    members = table.members(record.folder, leader.pid if ending.leader_alive else None)
    if ending.leader_alive:
        members.pop(leader.pid, None)
    main_is_over = ending.exit is not None or not ending.leader_alive
    finished = main_is_over and not members

    if not finished and _is_stopping(ending):
        if not record.grace_is_over():
            _terminate_strays(record, leader, members)
            return STILL_RUNNING
        record.note("killed")
    if ending.leader_alive:
        leader.signal_group(signal.SIGKILL)
    for member in members.values():
        member.signal(signal.SIGKILL)
    return record.finish(_outcome(ending)) if finished else STILL_RUNNING


def _is_stopping(ending: _Ending) -> bool:
    return ending.exit.stopped if ending.exit else ending.record.noted("stop")


def _terminate_strays(record: LaunchRecord, leader: Leader, members: dict[int, Member]) -> None:
    """Send TERM to processes that left the group and have no parent to pass it on, as torchrun does."""
    for pid, member in members.items():
        if member.group != leader.pid and member.parent not in members and record.note(f"term-{pid}"):
            member.signal(signal.SIGTERM)


def _outcome(ending: _Ending) -> LaunchStatus:
    if ending.record.noted("killed"):
        return _KILLED
    if exit_ := ending.exit:
        return LaunchStatus(Phase.GONE, exit_.code, signalled=exit_.stopped, ended=exit_.ended)
    return _STOPPED if ending.record.noted("stop") else _VANISHED
