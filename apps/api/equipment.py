"""The actions that racks/ and nodes/ share: fail, repair, hold, drain and release."""

from dataclasses import asdict
from typing import Any

from django.db.models import Prefetch, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import user_of
from apps.accounts.models import Role
from apps.api.holds import HoldSerializer
from apps.api.inputs import LARGEST_ID, DryRunQuery, ReasonInput
from apps.api.operations import operation
from apps.api.outputs import Output, numbers
from apps.api.paging import EquipmentPages
from apps.control.services import draining, repairs, reserving
from apps.fleet import services
from apps.fleet.models import Hold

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
            raise serializers.ValidationError({"team": [services.RESERVATIONS_DO_NOT_DRAIN]})
        return super().to_internal_value(data)


class RepairInput(ReasonInput):
    skip_check = serializers.BooleanField(default=False, help_text="Return a node without its `node_check`.")


class ReleaseInput(ReasonInput):
    id = serializers.IntegerField(
        default=None, allow_null=True, min_value=1, max_value=LARGEST_ID, help_text="By default, your own."
    )


class AffectedJobsSerializer(Output):
    movable = numbers()
    unmovable = numbers()
    staying = numbers(help_text=STAYING)


class DrainSerializer(HoldSerializer):
    movable = numbers()
    unmovable = numbers()
    staying = numbers(required=False, help_text=STAYING)

    class Meta(HoldSerializer.Meta):
        fields = [*HoldSerializer.Meta.fields, "movable", "unmovable", "staying"]


class NewHoldSerializer(DrainSerializer):
    movable = numbers(required=False, help_text="For a reservation: other teams' jobs that leave for it.")
    unmovable = numbers(required=False, help_text="For a reservation: other teams' jobs that will stay.")


class EquipmentViewSet(viewsets.ReadOnlyModelViewSet[Any]):
    lookup_field = "name"
    lookup_value_regex = "[^\\x00]+"
    pagination_class = EquipmentPages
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

    @extend_schema(summary="Mark it repaired", request=RepairInput)
    @action(detail=True, methods=["post"])
    def repair(self, request: Request, name: str) -> Response:
        repairs.repair(self.get_object(), user_of(request), **RepairInput.read(request.data))
        return super().retrieve(request)

    @operation("Keep new work off it, or reserve it for a team", {201: NewHoldSerializer}, body=HoldInput)
    @action(detail=True, methods=["post"])
    def hold(self, request: Request, name: str) -> Response:
        target, body = self.get_object(), HoldInput.read(request.data)
        if body["team"] is None:
            hold = services.hold(target, user_of(request), **body)
            return Response(HoldSerializer(hold).data, status.HTTP_201_CREATED)
        hold, affected = reserving.reserve(target, user_of(request), **body)
        return Response({**HoldSerializer(hold).data, **asdict(affected)}, status.HTTP_201_CREATED)

    @operation(
        "Clear it for maintenance",
        {200: AffectedJobsSerializer, 201: DrainSerializer},
        query=DryRunQuery,
        body=DrainInput,
    )
    @action(detail=True, methods=["post"])
    def drain(self, request: Request, name: str) -> Response:
        """Holds it and moves its movable jobs away. A dry run answers 200, with the jobs affected."""
        target, body = self.get_object(), DrainInput.read(request.data)
        if DryRunQuery.read(request.query_params)["dry_run"]:
            return Response(asdict(draining.preview(target, user_of(request), body["starts_at"])))
        hold, affected = draining.drain(target, user_of(request), **body)
        return Response({**HoldSerializer(hold).data, **asdict(affected)}, status.HTTP_201_CREATED)

    @extend_schema(summary="Release a hold on it", request=ReleaseInput)
    @action(detail=True, methods=["post"])
    def release(self, request: Request, name: str) -> Response:
        body = ReleaseInput.read(request.data)
        services.release(self.get_object(), user_of(request), body["reason"], hold_id=body["id"])
        return super().retrieve(request)
