from django.db.models import Q, QuerySet
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import user_of
from apps.accounts.models import Role
from apps.api.inputs import ID_IN_PATH, Query, RackFilter, ReasonInput, name_filter
from apps.api.operations import operation
from apps.fleet import holds
from apps.fleet.models import Hold


class HoldQuery(Query):
    node = name_filter("node__name")
    rack = RackFilter(help_text="On it, or on its nodes.")
    owner = serializers.CharField(required=False)
    team = name_filter("team__name")
    standing = serializers.BooleanField(default=True, help_text="False for those released or over.")


class HoldSerializer(serializers.ModelSerializer[Hold]):
    node = serializers.CharField(source="node.name", allow_null=True)
    rack = serializers.CharField(source="rack.name", allow_null=True, help_text="Null for a node's hold.")
    team = serializers.CharField(source="team.name", allow_null=True, help_text="Whom it is reserved for.")

    class Meta:
        model = Hold
        fields = [
            *("id", "node", "rack", "team", "owner", "reason"),
            *("starts_at", "ends_at", "drains", "evicts", "released_at"),
        ]


class HoldViewSet(viewsets.ReadOnlyModelViewSet[Hold]):
    queryset = Hold.objects.select_related("node", "rack", "team")
    serializer_class = HoldSerializer
    lookup_value_regex = ID_IN_PATH
    ordering_fields = ["starts_at", "ends_at"]
    read_role = Role.VIEWER
    write_role = Role.OPERATOR

    def filter_queryset(self, queryset: QuerySet[Hold, Hold]) -> QuerySet[Hold, Hold]:  # type: ignore[override]
        if self.detail:
            return queryset
        asked = HoldQuery.lookups(self.request.query_params)
        standing = Q(id__in=Hold.objects.standing().values("id"))
        found = queryset.filter(standing if asked.pop("standing") else ~standing)
        if rack := asked.pop("rack", None):
            found = found.filter(Q(rack__name=rack) | Q(node__rack__name=rack))
        return found.filter(**asked)

    @operation("List holds, maintenance windows and reservations", HoldSerializer, query=HoldQuery)
    def list(self, request: Request) -> Response:
        return super().list(request)

    @operation("Get a hold", HoldSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        return super().retrieve(request)

    @operation("Release a hold", HoldSerializer, body=ReasonInput)
    @action(detail=True, methods=["post"])
    def release(self, request: Request, pk: str) -> Response:
        hold = self.get_object()
        holds.release(hold.target, user_of(request), hold_id=hold.id, **ReasonInput.read(request.data))
        return self.retrieve(request, pk)
