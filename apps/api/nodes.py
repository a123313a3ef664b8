from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.audit import EventSerializer, page_of_events
from apps.api.equipment import EquipmentViewSet
from apps.api.fleet import SliceQuery
from apps.api.holds import HoldSerializer
from apps.api.inputs import Query, RackFilter
from apps.api.job_outputs import LaunchSerializer
from apps.api.operations import operation
from apps.api.outputs import Output, numbers, one_of, one_page, whole_list
from apps.api.paging import Pages
from apps.audit.services import history
from apps.control.models import Policy
from apps.engine import model as engine
from apps.engine.capacity import GpuClass
from apps.fleet.models import Node
from apps.health.selectors import flagged
from apps.insight.overview import overview
from apps.jobs.models import Claim


class NodeQuery(Query):
    rack = RackFilter(source="rack__name")
    health = one_of(engine.Health, required=False)
    needs_repair = serializers.BooleanField(required=False)


class NodeSerializer(serializers.ModelSerializer[Node]):
    rack = serializers.CharField(source="rack.name")
    holds = HoldSerializer(many=True, source="standing_holds")
    jobs = serializers.SerializerMethodField()
    flagged = serializers.SerializerMethodField(help_text="It fails again and again, or jobs do on it.")
    failing_jobs = numbers(help_text="Those that failed on it, and ran well elsewhere.")

    class Meta:
        model = Node
        fields = [
            *("name", "rack", "gpu_count", "health", "health_reason", "condition", "blocked_by"),
            *("health_since", "needs_repair", "flagged", "failing_jobs", "holds", "jobs"),
        ]

    def get_flagged(self, node: Node) -> bool:
        return bool(node.failing_jobs) or node.id in self.context["flagged"]

    def get_jobs(self, node: Node) -> list[int]:
        return sorted(self.context["jobs"].get(node.id, ()))


class GpuSerializer(Output):
    index = serializers.IntegerField()
    state = one_of(GpuClass)
    job = serializers.IntegerField(allow_null=True, help_text="Its owner, if that is one of our jobs.")
    next_job = serializers.IntegerField(allow_null=True)


class NodeViewSet(EquipmentViewSet):
    queryset = Node.objects.select_related("rack")
    serializer_class = NodeSerializer
    ordering_fields = ["name"]
    paged_actions = ["history", "launches"]

    def filter_queryset(self, queryset: QuerySet[Node, Any]) -> QuerySet[Node, Any]:
        return queryset.filter(**NodeQuery.lookups(self.request.query_params))

    def get_serializer_context(self) -> dict[str, Any]:
        if getattr(self, "swagger_fake_view", False):
            return {}
        claims = Claim.objects.filter(is_next=False)
        if self.detail:
            claims = claims.filter(gpu__node__name=self.kwargs["name"])
        jobs: dict[int, set[int]] = {}
        for node_id, job_id in claims.values_list("gpu__node_id", "job_id"):
            jobs.setdefault(node_id, set()).add(job_id)
        return {"jobs": jobs, "flagged": flagged(Policy.current().for_health())}

    @operation("List nodes", NodeSerializer, query=NodeQuery)
    def list(self, request: Request) -> Response:
        return super().list(request)

    @operation("Get a node", NodeSerializer)
    def retrieve(self, request: Request, name: str) -> Response:
        return super().retrieve(request)

    @operation("List its GPUs, with the class and owner of each", whole_list(GpuSerializer), query=SliceQuery)
    @action(detail=True)
    def gpus(self, request: Request, name: str) -> Response:
        row, fleet = self.get_object(), overview(SliceQuery.read(request.query_params)["slice"])
        gpus = [
            {
                "index": index,
                "state": state,
                "job": _owner(node.owners, index),
                "next_job": _owner(node.next_owners, index),
            }
            for rack in fleet.racks
            for node, classes in rack.classes.items()
            if node.id == row.id
            for index, state in enumerate(classes)
        ]
        return one_page(GpuSerializer, gpus)

    @operation("List the ranks that have run on it", LaunchSerializer(many=True))
    @action(detail=True, pagination_class=Pages)
    def launches(self, request: Request, name: str) -> Response:
        page = self.paginate_queryset(self.get_object().launches.select_related("attempt"))
        return self.get_paginated_response(LaunchSerializer(page, many=True).data)

    @operation("List what happened to it", EventSerializer(many=True))
    @action(detail=True, pagination_class=Pages)
    def history(self, request: Request, name: str) -> Response:
        return page_of_events(self, history("node", self.get_object()))


def _owner(claims: dict[engine.Job, int], index: int) -> int | None:
    job = engine.job_by_gpu(claims).get(index)
    return job.id if job and not job.is_observed else None
