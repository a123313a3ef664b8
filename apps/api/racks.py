from functools import cached_property
from typing import Any

from django.db.models import Case, FloatField, QuerySet, Value, When
from django.http import Http404
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import user_of
from apps.api.audit import EventSerializer, page_of_events
from apps.api.equipment import EquipmentViewSet
from apps.api.fleet import FiguresQuery, SliceQuery
from apps.api.holds import HoldSerializer
from apps.api.inputs import Input
from apps.api.operations import operation
from apps.api.outputs import FiguresSerializer, Output, one_of
from apps.api.paging import Pages
from apps.engine.capacity import Figures
from apps.engine.model import Health
from apps.engine.spares import Loan, Spares
from apps.fleet.aliases import rack_name_for, set_alias
from apps.fleet.models import Rack
from apps.fleet.selectors import rack_history
from apps.insight import rack_filter
from apps.insight.overview import Overview, overview

SORTED_FIGURES = ["usable_ratio", "fragmentation", "idle_nodes", "slices"]


class RackQuery(FiguresQuery):
    only = one_of(
        filter(None, rack_filter.KINDS), required=False, help_text="An open one has room for a slice."
    )
    find = serializers.CharField(
        required=False,
        max_length=200,
        help_text="Its name, alias or spine, or a node, job or team in it, or `job 3`. "
        "Text that is nothing's whole name matches any part of one.",
    )


class AliasInput(Input):
    alias = serializers.CharField(allow_blank=True, help_text="Empty to clear it.")


class RackSerializer(FiguresSerializer):
    name = serializers.CharField()
    alias = serializers.CharField(help_text="The name that people use. Empty if it has none.")
    gpu_type = serializers.CharField(help_text="Empty if it is not known.")
    spine = serializers.CharField(help_text="The group of racks one network level up. Empty if not known.")
    health = one_of(Health)
    health_reason = serializers.CharField()
    nodes = serializers.IntegerField()
    holds = HoldSerializer(many=True, source="standing_holds")

    def to_representation(self, instance: Rack) -> dict[str, Any]:
        figures = self.context["figures"].get(instance.id, Figures()).as_data()
        return super().to_representation({**vars(instance), **figures, "nodes": instance.nodes.count()})


class LoanSerializer(Output):
    node = serializers.CharField(source="node.name")
    jobs = serializers.SerializerMethodField()
    grace_s = serializers.IntegerField(help_text="The longest that a recall would wait.")

    def get_jobs(self, loan: Loan) -> list[int]:
        return sorted(job.id for job in loan.node.owners)


class SparesSerializer(Output):
    wanted = serializers.IntegerField(help_text="0 unless the rack runs a large slice.")
    idle = serializers.SerializerMethodField()
    lent = LoanSerializer(many=True)
    missing = serializers.IntegerField()

    def get_idle(self, spares: Spares) -> list[str]:
        return [node.name for node in spares.idle]


class RackViewSet(EquipmentViewSet):
    queryset = Rack.objects.exclude(name=Rack.NONE).prefetch_related("nodes")
    serializer_class = RackSerializer
    ordering_fields = ["name", *SORTED_FIGURES]
    paged_actions = ["history"]

    @cached_property
    def fleet(self) -> Overview:
        asked = FiguresQuery.read(self.request.query_params)
        return overview(asked["slice"], gpu_type=asked["gpu_type"])

    def get_object(self) -> Any:
        self.kwargs["name"] = rack_name_for(self.kwargs["name"])
        return super().get_object()

    def get_serializer_context(self) -> dict[str, Any]:
        if getattr(self, "swagger_fake_view", False):
            return {}
        return {"figures": {capacity.rack.id: capacity.figures for capacity in self.fleet.racks}}

    def filter_queryset(self, queryset: QuerySet[Rack, Any]) -> QuerySet[Rack, Any]:
        asked = RackQuery.read(self.request.query_params)
        if "only" in asked or "find" in asked or asked["gpu_type"]:
            picked = rack_filter.pick(self.fleet, asked.get("only", ""), asked.get("find", ""))
            queryset = queryset.filter(id__in=picked.rack_ids)
        key = self.request.query_params.get("ordering", "").removeprefix("-")
        if key in SORTED_FIGURES:  # Figures are not stored, so the query is told them.
            values = [When(id=it.rack.id, then=float(getattr(it.figures, key))) for it in self.fleet.racks]
            queryset = queryset.annotate(
                **{key: Case(*values, default=Value(0.0), output_field=FloatField())}
            )
        return queryset

    @operation("List racks, with their figures", RackSerializer, query=RackQuery)
    def list(self, request: Request) -> Response:
        return super().list(request)

    @operation("Get a rack", RackSerializer, query=SliceQuery)
    def retrieve(self, request: Request, name: str) -> Response:
        return super().retrieve(request)

    @operation("Set or clear its alias", RackSerializer, body=AliasInput)
    @action(detail=True, methods=["post"])
    def alias(self, request: Request, name: str) -> Response:
        """An alias must be unlike every other rack's name and alias. Routes take it in place of the name."""
        set_alias(self.get_object(), user_of(request), **AliasInput.read(request.data))
        return super().retrieve(request)

    @operation("Get its spares, idle and lent", SparesSerializer)
    @action(detail=True)
    def spares(self, request: Request, name: str) -> Response:
        rack = self.get_object()
        for capacity in self.fleet.racks:
            if capacity.rack.id == rack.id:
                return Response(SparesSerializer(capacity.spares(self.fleet.state.policy)).data)
        raise Http404

    @operation("List what happened to it and its nodes", EventSerializer(many=True))
    @action(detail=True, pagination_class=Pages)
    def history(self, request: Request, name: str) -> Response:
        return page_of_events(self, rack_history(self.get_object()))
