"""Saves the engine's plans, and their progress, as rows."""

from typing import Any

from apps.audit.models import Event
from apps.audit.services import event
from apps.control.decider import plan_effects, seats
from apps.control.decider.loading import Snapshot
from apps.control.decider.plan_effects import Cell, Promise, Use
from apps.control.models import Move, Plan, PlanRack, PlanState
from apps.engine import actions
from apps.engine import model as engine
from apps.words import count


def save_plan(plan: engine.Plan, promise: Promise, actor: object, **fields: Any) -> Plan:
    values = {
        "slice_nodes": plan.slice_nodes,
        "for_job_id": plan.for_job.id if plan.for_job else None,
        "room": [node.id for node in plan.room],
        "before": promise.before,
        "after": promise.after,
        "promised_slices": promise.slices,
        "is_advice": any(move.job.is_observed for move in plan.moves),
        "created_by": str(actor),
    }
    row = Plan.objects.create(**values | fields)
    Move.objects.bulk_create(
        Move(
            plan=row,
            job_id=None if move.job.is_observed else move.job.id,
            other_job=move.job.external_name if move.job.is_observed else "",
            observed_job_id=move.job.id if move.job.is_observed else None,
            attempt=move.attempt,
            source=seats.dump(move.source),
            destination=seats.dump(move.seats),
            cost_gpu_s=move.cost_gpu_s,
        )
        for move in plan.moves
    )
    PlanRack.objects.bulk_create(
        PlanRack(
            plan=row,
            rack_id=rack.id,
            name=rack.name,
            nodes=[(node.id, node.name) for node in rack.nodes],
            before=before,
            after=after,
        )
        for rack, before, after in promise.racks
    )
    plan.id = row.id
    return row


def write_plan_action(action: actions.PlanAction, snapshot: Snapshot, actor: object) -> list[Event]:
    plan, now = action.plan, snapshot.now
    if plan.id is None:
        save_plan(plan, plan_effects.promise(snapshot.state, plan, plan.slice_nodes), actor, automatic=True)
    row = Plan.objects.filter(id=plan.id or 0)
    match action:
        case actions.BeginPlan():
            row.update(state=PlanState.RUNNING, started_at=now)
            purpose = f" for job {plan.for_job.id}" if plan.for_job else ""
            return [event(actor, "started", "plan", plan.id, count(len(plan.moves), "move") + purpose)]
        case actions.AdvanceMove():
            Move.objects.filter(plan__in=row, job_id=action.move.job.id).update(step=action.step)
            return []
        case actions.EndPlan():
            state = PlanState.ABORTED if action.aborted_because else PlanState.DONE
            row.update(
                state=state, reason=action.aborted_because, ended_at=now, **_record_outcome(plan, snapshot)
            )
            return [event(actor, state.value, "plan", plan.id, action.aborted_because)]


def cells(stored: list[Any]) -> list[Cell]:
    return [Cell(Use(use), moves) for use, moves in stored]


def _record_outcome(plan: engine.Plan, snapshot: Snapshot) -> dict[str, int]:
    """Stores the racks as the plan leaves them, and returns its real gain."""
    racks = list(PlanRack.objects.filter(plan_id=plan.id or 0))
    if plan.moves and not racks:  # An earlier release made it, so there is nothing to compare with.
        return {}
    node_ids = {node_id for rack in racks for node_id, _ in rack.nodes} & snapshot.nodes.keys()
    left = plan_effects.as_left(plan, [snapshot.nodes[node_id] for node_id in node_ids])
    for rack in racks:
        rack.real = [left.get(node_id, Cell(Use.UNKNOWN)) for node_id, _ in rack.nodes]
    PlanRack.objects.bulk_update(racks, ["real"])
    return {
        "real_slices": sum(
            plan_effects.slices_gained(
                cells(rack.before), cells(rack.after), cells(rack.real or []), plan.slice_nodes
            )
            for rack in racks
        ),
        "real_nodes": sum(cell.use is Use.ROOM for cell in left.values()),
    }
