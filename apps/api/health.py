"""health/: the routes that take alerts and events, and the signals, the Xid rules and the brake."""

from datetime import UTC
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.access import user_of
from apps.accounts.models import Role
from apps.api.inputs import LARGEST_ID, Input, Query, ReasonInput, name_filter
from apps.api.operations import operation
from apps.api.outputs import Output, one_page, texts, whole_list
from apps.control.models import Policy
from apps.errors import Invalid
from apps.formats.xid import is_grave, read_xids
from apps.health import brake, intake, reports, selectors, triage, xids
from apps.health.models import (
    LARGEST_XID,
    Brake,
    Outcome,
    Signal,
    Source,
    XidAction,
    XidRule,
)
from apps.health.reports import Report


class KernelLogQuery(Query):
    node = serializers.CharField(required=False, help_text="The body is this node's kernel log.")


class HostInput(Input):
    node = serializers.CharField(max_length=reports.LONGEST_HOST)


class EventInput(HostInput):
    xid = serializers.IntegerField(default=None, allow_null=True, min_value=0, max_value=LARGEST_XID)
    kind = serializers.ChoiceField(list(reports.KINDS), default=None, allow_null=True)
    detail = serializers.CharField(default="", allow_blank=True, max_length=reports.LONGEST_DETAIL)
    time = serializers.DateTimeField(default=None, allow_null=True, default_timezone=UTC)
    id = serializers.CharField(default="", allow_blank=True, max_length=200)
    resolved = serializers.BooleanField(default=False)


class AlertsInput(Output):
    """The body of Alertmanager's webhook. Other fields are ignored."""

    alerts = serializers.ListField(child=serializers.JSONField())


class XidInput(Input):
    action = serializers.ChoiceField(XidAction.values)
    note = serializers.CharField(default="", allow_blank=True, max_length=200)


class SignalQuery(Query):
    node = name_filter("node__name")
    outcome = serializers.ChoiceField(Outcome.values, required=False)
    incident = serializers.IntegerField(required=False, min_value=1, max_value=LARGEST_ID)


class TallySerializer(Output):
    new = serializers.IntegerField()
    repeated = serializers.IntegerField()
    resolved = serializers.IntegerField()
    late = serializers.IntegerField()
    unknown_node = serializers.IntegerField()


class AlertTallySerializer(TallySerializer):
    unreadable = serializers.IntegerField()


class BrakeSerializer(Output):
    engaged = serializers.BooleanField()
    engaged_at = serializers.DateTimeField(allow_null=True)
    reason = serializers.CharField()
    alarming = texts(help_text="The nodes that health may yet take out.")


class SignalSerializer(serializers.ModelSerializer[Signal]):
    node = serializers.CharField(source="node.name", allow_null=True)

    class Meta:
        model = Signal
        exclude = ["key", "series"]


class XidSerializer(serializers.ModelSerializer[XidRule]):
    class Meta:
        model = XidRule
        fields = ["xid", "action", "note"]


class AlertmanagerView(APIView):
    """Takes a batch of alerts and skips unreadable ones, as Alertmanager never resends after a 4xx."""

    read_role = Role.VIEWER
    write_role = Role.REPORTER

    @operation("Take alerts from Alertmanager", AlertTallySerializer, body=AlertsInput)
    def post(self, request: Request) -> Response:
        alerts = request.data.get("alerts") if isinstance(request.data, dict) else None
        if not isinstance(alerts, list):
            raise Invalid("alerts", "must be a list")
        readable = [report for alert in alerts if (report := reports.from_alert(alert))]
        return Response({**_receive(request, readable), "unreadable": len(alerts) - len(readable)})


EVENTS = PolymorphicProxySerializer("Events", [EventInput, EventInput(many=True)], None, many=False)


class EventsView(APIView):
    """Takes events as JSON, or with `?node=` a kernel log under any content type."""

    read_role = Role.VIEWER
    write_role = Role.REPORTER

    @operation(
        "Report health events, or a kernel log",
        TallySerializer,
        query=KernelLogQuery,
        body={"application/json": EVENTS, "text/plain": OpenApiTypes.STR},
    )
    def post(self, request: Request) -> Response:
        if request.query_params:
            return Response(_receive(request, _kernel_reports(request)))
        if not request.content_type.startswith("application/json"):
            raise Invalid("node", "add ?node=NAME to send kernel lines, or send application/json")
        events = request.data if isinstance(request.data, list) else [request.data]
        return Response(_receive(request, [_event_report(event) for event in events]))


class BrakeView(APIView):
    @operation("See whether health may act by itself", BrakeSerializer)
    def get(self, request: Request) -> Response:
        return _brake_status()


class BrakeResetView(APIView):
    @operation("Reset the brake", BrakeSerializer, body=ReasonInput)
    def post(self, request: Request) -> Response:
        brake.reset(user_of(request), **ReasonInput.read(request.data))
        triage.run(Policy.current().for_health())
        return _brake_status()


class XidViewSet(viewsets.ReadOnlyModelViewSet[XidRule]):
    queryset = XidRule.objects.all()
    serializer_class = XidSerializer
    pagination_class = None
    lookup_field = "xid"
    lookup_value_regex = "[0-9]{1,4}"

    @operation("List the Xid rules", whole_list(XidSerializer))
    def list(self, request: Request) -> Response:
        return one_page(XidSerializer, self.get_queryset())

    @operation("Get an Xid's rule", XidSerializer)
    def retrieve(self, request: Request, xid: str) -> Response:
        return super().retrieve(request)

    @operation("Set an Xid's rule", XidSerializer, body=XidInput)
    def update(self, request: Request, xid: str) -> Response:
        rule = xids.set_rule(int(xid), user_of(request), **XidInput.read(request.data))
        return Response(XidSerializer(rule).data)


class SignalViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Signal]):
    queryset = Signal.objects.select_related("node")
    serializer_class = SignalSerializer
    ordering_fields = ["at"]

    def filter_queryset(self, queryset: QuerySet[Signal, Any]) -> QuerySet[Signal, Any]:
        return queryset.filter(**SignalQuery.lookups(self.request.query_params))

    @operation("List signals, and what came of each", SignalSerializer, query=SignalQuery)
    def list(self, request: Request) -> Response:
        return super().list(request)


def _receive(request: Request, sent: list[Report]) -> dict[str, int]:
    tally = intake.receive(sent, user_of(request), Policy.current().for_health())
    return {name: tally[name] for name in TallySerializer().get_fields()}


def _event_report(data: object) -> Report:
    event = EventInput.read(data)
    if (event["xid"] is None) == (event["kind"] is None):
        raise Invalid("xid", "give either an xid or a kind")
    return Report(
        Source.EVENT,
        (event["node"],),
        kind=event["kind"] or "xid",
        xid=event["xid"],
        detail=event["detail"],
        at=event["time"],
        id=event["id"],
        resolved=event["resolved"],
        grave=is_grave(event["detail"]),
    )


def _kernel_reports(request: Request) -> list[Report]:
    host = HostInput.read(request.query_params)["node"]
    return [reports.from_kernel(host, line) for line in read_xids(request.body)]


def _brake_status() -> Response:
    now = Brake.current()
    alarming = list(selectors.alarming().values_list("name", flat=True))
    return Response(
        {"engaged": now.engaged, "engaged_at": now.engaged_at, "reason": now.reason, "alarming": alarming}
    )
