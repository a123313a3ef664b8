from typing import Any

from django.db.models import Prefetch, QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import user_of
from apps.accounts.models import Role
from apps.api.inputs import ID_IN_PATH, Input, Query
from apps.api.operations import operation
from apps.api.outputs import FiguresSerializer, Output, numbers, one_of, one_page, whole_list
from apps.control.decider.plan_effects import Use
from apps.control.decider.plan_records import cells
from apps.control.models import Move, Plan, PlanRack, PlanState
from apps.control.services import plans
from apps.engine.model import Step
from apps.errors import Invalid
from apps.fleet.aliases import rack_name_for
from apps.fleet.models import Rack
from apps.insight import plan_history


class PlanQuery(Query):
    state = one_of(PlanState.values, required=False)
    automatic = serializers.BooleanField(required=False, help_text="The scheduler made it and started it.")
    ran = serializers.BooleanField(required=False, source="started_at__isnull", help_text="It was started.")

    def validate_ran(self, ran: bool) -> bool:
        return not ran


class PlanInput(Input):
    slice_nodes = serializers.IntegerField(default=None, allow_null=True)
    slices = serializers.IntegerField(
        default=None, allow_null=True, help_text="To open. By default, all that can be."
    )
    rack = serializers.CharField(
        default=None, allow_null=True, trim_whitespace=False, help_text="Empty this rack, by name or alias."
    )
    gpu_type = serializers.CharField(default="", allow_blank=True, help_text="Open slices of this type only.")

    def validate_rack(self, name: str | None) -> Rack | None:
        rack = None if name is None else Rack.objects.filter(name=rack_name_for(name)).first()
        if name is not None and rack is None:
            raise Invalid("rack", f"there is no rack {name!r}")
        return rack


class MoveSerializer(serializers.ModelSerializer[Move]):
    command = serializers.CharField(
        help_text="For advice, what requeues the job. Empty if it has since moved, or its kind has none."
    )
    step = serializers.ChoiceField([step.value for step in Step], source="step_now", read_only=True)

    class Meta:
        model = Move
        fields = ["job", "other_job", "from_racks", "to_racks", "cost_gpu_hours", "step"]
        fields += ["observed_job", "owner", "team", "command"]


class PlanSerializer(serializers.ModelSerializer[Plan]):
    moves = MoveSerializer(many=True)
    before = FiguresSerializer(allow_null=True)
    after = FiguresSerializer(allow_null=True, help_text="As promised.")
    rack = serializers.CharField(source="rack.name", allow_null=True)

    class Meta:
        model = Plan
        fields = [
            *("id", "state", "reason", "slice_nodes", "rack", "for_job", "is_advice", "moves", "gain_slices"),
            *("cost_gpu_hours", "before", "after", "created_by", "created_at", "started_at", "ended_at"),
            *("automatic", "gain_nodes", "real_slices", "real_nodes", "fell_short", "spent_gpu_hours"),
            "gpu_type",
        ]


class CellSerializer(Output):
    use = one_of(Use)
    moves = numbers(help_text="The moves whose jobs are on the node. The first is 1.")


@extend_schema_field(CellSerializer(many=True))
class CellsField(serializers.Field[Any, Any, Any, Any]):
    def to_representation(self, value: list[Any]) -> Any:
        return CellSerializer(cells(value), many=True).data


class PlanRackSerializer(Output):
    """A rack that a plan touches. `before`, `after` and `real` have an entry for each of `nodes`."""

    name = serializers.CharField()
    nodes = serializers.SerializerMethodField()
    before = CellsField()
    after = CellsField(help_text="As promised.")
    real = CellsField(allow_null=True, help_text="When the plan ended.")

    def get_nodes(self, rack: PlanRack) -> list[str]:
        return [name for _, name in rack.nodes]


class AffectedTeamSerializer(Output):
    name = serializers.CharField(help_text="A team, or the owner of jobs that have none.")
    jobs = serializers.IntegerField()
    gpus = serializers.IntegerField()
    cost_gpu_hours = serializers.FloatField()


class TrackRecordSerializer(Output):
    """Totals for the plans that ran, and ended in the last `days`."""

    days = serializers.IntegerField()
    plans = serializers.IntegerField()
    automatic = serializers.IntegerField()
    aborted = serializers.IntegerField()
    promised_slices = serializers.IntegerField()
    real_slices = serializers.IntegerField()
    moves = serializers.IntegerField()
    spent_gpu_hours = serializers.FloatField()


class PlanViewSet(viewsets.ReadOnlyModelViewSet[Plan]):
    queryset = Plan.objects.select_related("rack").prefetch_related(
        Prefetch("moves", plan_history.moves_with_jobs())
    )
    serializer_class = PlanSerializer
    lookup_value_regex = ID_IN_PATH
    ordering_fields = ["started_at", "ended_at"]
    read_role = Role.VIEWER
    write_role = Role.OPERATOR

    def filter_queryset(self, queryset: QuerySet[Plan, Any]) -> QuerySet[Plan, Any]:
        return queryset.filter(**PlanQuery.lookups(self.request.query_params))

    @operation("List plans", PlanSerializer, query=PlanQuery)
    def list(self, request: Request) -> Response:
        return super().list(request)

    @operation("Get a plan", PlanSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        return super().retrieve(request)

    @operation("Propose a plan", {201: PlanSerializer}, body=PlanInput)
    def create(self, request: Request) -> Response:
        """Stores a plan, which moves nothing until it is applied."""
        plan = plans.propose(user_of(request), **PlanInput.read(request.data))
        return Response(PlanSerializer(self.get_queryset().get(id=plan.id)).data, status.HTTP_201_CREATED)

    @operation("Apply a plan", PlanSerializer)
    @action(detail=True, methods=["post"])
    def apply(self, request: Request, pk: str) -> Response:
        """Starts the plan's moves. A plan that is out of date gets 409."""
        plans.apply(self.get_object(), user_of(request))
        return self.retrieve(request, pk)

    @operation("Have a plan stop no more jobs", PlanSerializer)
    @action(detail=True, methods=["post"])
    def abort(self, request: Request, pk: str) -> Response:
        plans.abort(self.get_object(), user_of(request))
        return self.retrieve(request, pk)

    @operation("List the racks that it touches, before and after", whole_list(PlanRackSerializer))
    @action(detail=True)
    def racks(self, request: Request, pk: str) -> Response:
        return one_page(PlanRackSerializer, self.get_object().racks.all())

    @operation("List whose work it costs", whole_list(AffectedTeamSerializer))
    @action(detail=True, queryset=plan_history.in_full())
    def affected(self, request: Request, pk: str) -> Response:
        return one_page(AffectedTeamSerializer, plan_history.affected(self.get_object()))

    @operation("See how well plans have kept their promises", TrackRecordSerializer)
    @action(detail=False)
    def record(self, request: Request) -> Response:
        return Response(TrackRecordSerializer(plan_history.track_record()).data)
