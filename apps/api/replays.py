from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import user_of
from apps.accounts.models import Role
from apps.api.inputs import ID_IN_PATH, Input
from apps.api.operations import operation
from apps.api.outputs import Output, one_of, texts
from apps.replays import report, services
from apps.replays.findings import Verdict
from apps.replays.models import Replay


class ReplayInput(Input):
    days = serializers.IntegerField(
        min_value=1, max_value=services.MOST_DAYS, default=services.DEFAULT_DAYS, help_text="Up to now."
    )
    movable_share = serializers.FloatField(
        min_value=0,
        max_value=1,
        default=services.DEFAULT_MOVABLE_SHARE,
        help_text="Of observed jobs. Those that we placed are movable if their owners said so.",
    )


class ReplayWaitsSerializer(Output):
    size = serializers.CharField()
    jobs = serializers.IntegerField()
    mean_s = serializers.IntegerField()
    p95_s = serializers.IntegerField()


class ReplayColumnSerializer(Output):
    waited_gpu_hours = serializers.FloatField(help_text="Each job's wait, times its GPUs.")
    split_gpu_hours = serializers.FloatField()
    recoveries = serializers.IntegerField(help_text="Times that a fault stopped a job.")
    recovery_s = serializers.IntegerField(allow_null=True, help_text="The mean time from fault to running.")
    moves = serializers.IntegerField()
    waits = ReplayWaitsSerializer(many=True)


class FindingsSerializer(Output):
    verdict = one_of(Verdict)
    sentence = serializers.CharField()
    gained_gpu_hours = serializers.FloatField(help_text="Of waiting. 0 unless the verdict is `gained`.")
    is_rough = serializers.BooleanField(help_text="The control is far from what happened.")
    control = serializers.CharField(help_text="How near it is, in a sentence.")
    jobs = serializers.IntegerField()
    faults = serializers.IntegerField(help_text="A rack's counts once for each of its nodes.")
    real = ReplayColumnSerializer()
    block = ReplayColumnSerializer()
    rackconsole = ReplayColumnSerializer()
    notes = texts(help_text="What was left out, and what was assumed.")


class ReplaySerializer(serializers.ModelSerializer[Replay]):
    findings = FindingsSerializer(allow_null=True, help_text="Null until it is done.")

    class Meta:
        model = Replay
        exclude = ["tries"]


class ReplayViewSet(viewsets.ReadOnlyModelViewSet[Replay]):
    queryset = Replay.objects.all()
    serializer_class = ReplaySerializer
    lookup_value_regex = ID_IN_PATH
    read_role = Role.VIEWER
    write_role = Role.OPERATOR

    @operation("List replays", ReplaySerializer)
    def list(self, request: Request) -> Response:
        return super().list(request)

    @operation("Get a replay", ReplaySerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        return super().retrieve(request)

    @operation("Ask what steering would have gained", {202: ReplaySerializer}, body=ReplayInput)
    def create(self, request: Request) -> Response:
        """Starts a replay of the cluster's own jobs and faults. While another runs, it answers 409."""
        replay = services.ask(user_of(request), **ReplayInput.read(request.data))
        return Response(ReplaySerializer(replay).data, status.HTTP_202_ACCEPTED)

    @operation("Download its report", {(200, "text/html"): OpenApiTypes.STR})
    @action(detail=True)
    def report(self, request: Request, pk: str) -> HttpResponse:
        return report.download(self.get_object())
