"""The actions that racks/ and nodes/ share: fail, repair, hold, drain and release."""

from dataclasses import asdict
from typing import Any

from django.db.models import Prefetch, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import Actor, user_of
from apps.accounts.models import Role
from apps.api.holds import HoldSerializer
from apps.api.inputs import LARGEST_ID, DryRunQuery, ReasonInput
from apps.api.operations import operation
from apps.api.outputs import numbers
from apps.api.paging import InventoryPages
from apps.api.previews import PreviewSerializer, shown, warnings
from apps.control.services import draining, previews, repairs, reserving
from apps.errors import Conflict, Invalid
from apps.fleet import holds
from apps.fleet.models import Hold, Node, Rack

STAYING = "For a drain: steered jobs that are not movable. They stay, and cannot be confirmed."


class WindowInput(ReasonInput):
    starts_at = serializers.DateTimeField(
        default=None, allow_null=True, help_text="Movable jobs leave by then."
    )
    ends_at = serializers.DateTimeField(default=None, allow_null=True)


class HoldInput(WindowInput):
    team = serializers.CharField(
        default=None, allow_null=True, max_length=100, help_text="Makes it a reservation for this team."
    )


class DrainInput(WindowInput):
    confirm = numbers(default=list, max_length=10_000, help_text="Every unmovable job, to stop those too.")

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and "team" in data:
            raise serializers.ValidationError({"team": [holds.RESERVATIONS_DO_NOT_DRAIN]})
        return super().to_internal_value(data)


class RepairInput(ReasonInput):
    skip_check = serializers.BooleanField(default=False, help_text="Return a node without its `node_check`.")


class ReleaseInput(ReasonInput):
    id = serializers.IntegerField(
        default=None, allow_null=True, min_value=1, max_value=LARGEST_ID, help_text="By default, your own."
    )


class AffectedJobsSerializer(PreviewSerializer):
    movable = numbers()
    unmovable = numbers()
    staying = numbers(help_text=STAYING)


class DrainSerializer(HoldSerializer):
    movable = numbers()
    unmovable = numbers()
    staying = numbers(required=False, help_text=STAYING)
    warnings = warnings()

    class Meta(HoldSerializer.Meta):
        fields = [*HoldSerializer.Meta.fields, "movable", "unmovable", "staying", "warnings"]


class NewHoldSerializer(DrainSerializer):
    movable = numbers(required=False, help_text="For a reservation: other teams' jobs that leave for it.")
    unmovable = numbers(required=False, help_text="For a reservation: other teams' jobs that will stay.")


class EquipmentViewSet(viewsets.ReadOnlyModelViewSet[Any]):
    lookup_field = "name"
    lookup_value_regex = "[^\\x00]+"
    pagination_class = InventoryPages
    read_role = Role.VIEWER
    write_role = Role.OPERATOR

    def get_queryset(self) -> QuerySet[Any]:
        standing = Prefetch("holds", Hold.objects.standing().select_related("team"), to_attr="standing_holds")
        return super().get_queryset().prefetch_related(standing)

    @extend_schema(summary="Mark it failed", request=ReasonInput)
    @action(detail=True, methods=["post"])
    def fail(self, request: Request, name: str) -> Response:
        repairs.fail(self.get_object(), user_of(request), **ReasonInput.read(request.data))
        return super().retrieve(request)

    @operation("Say what marking it failed would do", PreviewSerializer)
    @action(detail=True, methods=["post"], url_path="fail-preview")
    def fail_preview(self, request: Request, name: str) -> Response:
        return Response(shown(previews.of_failure(self.get_object(), user_of(request))))

    @extend_schema(summary="Mark it repaired", request=RepairInput)
    @action(detail=True, methods=["post"])
    def repair(self, request: Request, name: str) -> Response:
        repairs.repair(self.get_object(), user_of(request), **RepairInput.read(request.data))
        return super().retrieve(request)

    @operation(
        "Keep new work off it, or reserve it for a team",
        {200: PreviewSerializer, 201: NewHoldSerializer},
        query=DryRunQuery,
        body=HoldInput,
    )
    @action(detail=True, methods=["post"])
    def hold(self, request: Request, name: str) -> Response:
        """A dry run answers 200, with what would become of each job."""
        target, body = self.get_object(), HoldInput.read(request.data)
        if DryRunQuery.read(request.query_params)["dry_run"]:
            team = None if body["team"] is None else reserving.team_named(body["team"])
            draft = holds.draft_hold(target, starts_at=body["starts_at"], ends_at=body["ends_at"], team=team)
            return Response(shown(previews.of_hold(draft, user_of(request))))
        if body["team"] is None:
            return _made(holds.hold(target, user_of(request), **body))
        return _made(*reserving.reserve(target, user_of(request), **body))

    @operation(
        "Clear it for maintenance",
        {200: AffectedJobsSerializer, 201: DrainSerializer},
        query=DryRunQuery,
        body=DrainInput,
    )
    @action(detail=True, methods=["post"])
    def drain(self, request: Request, name: str) -> Response:
        """Holds it and moves its movable jobs away. A dry run answers 200, with what becomes of each job."""
        target, body = self.get_object(), DrainInput.read(request.data)
        if DryRunQuery.read(request.query_params)["dry_run"]:
            return Response(_drain_preview(target, user_of(request), body))
        return _made(*draining.drain(target, user_of(request), **body))

    @extend_schema(summary="Release a hold on it", request=ReleaseInput)
    @action(detail=True, methods=["post"])
    def release(self, request: Request, name: str) -> Response:
        body = ReleaseInput.read(request.data)
        holds.release(self.get_object(), user_of(request), body["reason"], hold_id=body["id"])
        return super().retrieve(request)


def _made(hold: Hold, affected: draining.Affected | None = None) -> Response:
    more = {"warnings": previews.warnings_for(hold), **(asdict(affected) if affected else {})}
    return Response({**HoldSerializer(hold).data, **more}, status.HTTP_201_CREATED)


def _drain_preview(target: Node | Rack, actor: Actor, body: dict[str, Any]) -> dict[str, Any]:
    """Answer a dry run. Its status is always 200, so a refusal that the drain would get is a warning."""
    affected = draining.affected_by(target, actor, body["starts_at"])
    window = {"starts_at": body["starts_at"], "ends_at": body["ends_at"]}
    try:
        draining.check_confirmation(affected, body["confirm"])
        draft = holds.draft_hold(target, drains=True, evicts=bool(body["confirm"]), **window)
    except (Conflict, Invalid) as refusal:
        return asdict(affected) | shown(previews.Preview([], [f"it would be refused: {refusal}"]))
    return asdict(affected) | shown(previews.of_hold(draft, actor))
