"""Previewing, applying and aborting defragmentation plans."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record
from apps.control.decider.commit import commit
from apps.control.decider.deciding import as_decider
from apps.control.decider.loading import Snapshot, engine_plan, load
from apps.control.decider.plan_effects import promise
from apps.control.decider.plan_records import save_plan
from apps.control.models import Plan, PlanState, Policy
from apps.engine import cycle, defrag, plans, queue
from apps.engine import model as engine
from apps.engine.policy import DefragMode
from apps.engine.reasons import why_no_plan
from apps.engine.state import State
from apps.errors import Conflict, Invalid
from apps.fleet.models import Rack
from apps.fleet.selectors import find_gpu_type
from apps.jobs.backend import is_cluster, observes_only, require_managing
from apps.loops.wakeups import LoopName, wake

SUGGESTER = "suggest loop"
MOST_SLICES = 1_000_000


def propose(
    actor: Actor,
    slice_nodes: int | None = None,
    *,
    slices: int | None = None,
    rack: Rack | None = None,
    gpu_type: str = "",
) -> Plan:
    """Plan for as many more slices as possible, for `slices` more, or for one rack emptied. Moves nothing."""
    require(actor, Role.OPERATOR)
    state = load().state
    if gpu_type and rack:
        raise Invalid("gpu_type", "cannot be given with a rack")
    gpu_type = gpu_type and find_gpu_type(gpu_type, state.node_gpus)
    nodes = state.of_type(gpu_type)
    size = nodes.slice_nodes if slice_nodes is None else slice_nodes
    largest = max(
        (len(candidate.nodes) for candidate in nodes.racks if not candidate.is_placeholder), default=0
    )
    if not state.racks:
        source = "they appear once the cluster reports some" if is_cluster() else "import a fleet first"
        raise Conflict(f"there are no racks yet; {source}")
    if not 1 <= size <= largest:
        raise Invalid("slice_nodes", f"must be from 1 to {largest}, the size of the largest rack")
    if slices is not None and (not 1 <= slices <= MOST_SLICES or rack):
        raise Invalid("slices", f"must be from 1 to {MOST_SLICES:,}, and cannot be given with a rack")

    emptied = next((candidate for candidate in state.racks if rack and candidate.id == rack.id), None)
    plan = (
        defrag.empty_rack(state, emptied)
        if emptied
        else defrag.open_slices(state, size, slices, gpu_type or None)
    )
    plan = plan or engine.Plan([], [], size)
    reason = "" if plan.moves else why_no_plan(state, size, emptied, gpu_type)
    return _save(state, plan, actor, size, gpu_type, slices_wanted=slices, rack=rack, reason=reason)


def _save(
    state: State, plan: engine.Plan, actor: Actor, size: int, gpu_type: str = "", **fields: object
) -> Plan:
    promised = promise(state, plan, size, gpu_type)
    with transaction.atomic():
        row = save_plan(plan, promised, actor, slice_nodes=size, gpu_type=gpu_type, **fields)
        record(actor, "proposed", "plan", row.id)
    return row


def apply(plan: Plan, actor: Actor) -> None:
    """Run exactly this plan, or refuse it as stale."""
    require(actor, Role.OPERATOR)
    require_managing()
    if plan.is_advice:
        raise Conflict(f"{plan} moves other people's jobs; ask their owners")
    with as_decider() as holder:
        snapshot = load()
        state = snapshot.state
        with holder.transaction():
            if not _proposed(plan).update(state=PlanState.RUNNING):
                plan.refresh_from_db()
                raise Conflict(f"{plan} is already {plan.state}")
            if problem := _why_stale(plan, snapshot):
                raise Conflict(f"{plan} no longer holds: {problem}")
            plans.begin(state, engine_plan(plan, state.jobs, snapshot.nodes))
            cycle.defrag(state)
            commit(snapshot, holder, actor)
    plan.refresh_from_db()


@transaction.atomic
def abort(plan: Plan, actor: Actor, *, shown: str = "") -> None:
    """Discard a proposed plan, or abort a running one. With `shown`, only if it is still in that state.

    Jobs that were already stopped go on to their destinations; no other is stopped.
    """
    require(actor, Role.OPERATOR)
    row = Plan.objects.filter(id=plan.id, state=shown) if shown else Plan.objects.filter(id=plan.id)
    discarded = row.filter(state=PlanState.PROPOSED).update(
        state=PlanState.ABORTED, reason="discarded", ended_at=timezone.now()
    )
    requested = row.filter(state=PlanState.RUNNING).update(abort_requested=True)
    plan.refresh_from_db()
    if not (discarded or requested):
        raise Conflict(f"{plan} is already {plan.state}")
    record(actor, "abort_requested", "plan", plan.id)
    wake(LoopName.DEFRAG)


def suggest() -> None:
    """In suggest mode, keep one proposal ready for the first job that rack boundaries hold up."""
    if Policy.current().defrag_mode != DefragMode.SUGGEST or observes_only():
        return
    snapshot = load()
    plan = queue.suggestion(snapshot.state)
    standing = Plan.objects.filter(state=PlanState.PROPOSED, created_by=SUGGESTER)
    if (
        plan
        and plan.for_job
        and any(not _why_stale(old, snapshot) for old in standing.filter(for_job=plan.for_job.id))
    ):
        return
    standing.update(state=PlanState.ABORTED, reason="out of date", ended_at=timezone.now())
    if plan:
        _save(snapshot.state, plan, SUGGESTER, plan.slice_nodes)


def why_stale(plan: Plan) -> str:
    """Say why applying this proposal would be refused now. Empty if it holds, or is not one to apply."""
    is_offered = plan.state == PlanState.PROPOSED and not plan.is_advice and plan.moves.all()
    return _why_stale(plan, load()) if is_offered else ""


def _why_stale(plan: Plan, snapshot: Snapshot) -> str:
    if not plan.node_ids <= snapshot.nodes.keys():
        return "one of its nodes has left the fleet"
    return plans.why_stale(snapshot.state, engine_plan(plan, snapshot.state.jobs, snapshot.nodes))


def _proposed(plan: Plan) -> QuerySet[Plan]:
    return Plan.objects.filter(id=plan.id, state=PlanState.PROPOSED)
