"""health/ and incidents/, and what health adds to nodes/."""

from datetime import UTC
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.access import allows, user_of
from apps.accounts.models import Role
from apps.api.inputs import ID_IN_PATH, LARGEST_ID, Input, Query, RackFilter, ReasonInput, name_filter
from apps.api.operations import operation
from apps.api.outputs import Output, numbers, one_page, texts, whole_list
from apps.control.models import Policy
from apps.errors import Invalid
from apps.formats.xid import is_grave, read_xids
from apps.health import brake, intake, notes, reports, selectors, triage, xids
from apps.health.models import (
    LARGEST_XID,
    LONGEST_NOTE,
    LONGEST_URL,
    Brake,
    Fate,
    Incident,
    NodeCheck,
    Note,
    ObservedFate,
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


class NoteInput(Input):
    text = serializers.CharField(max_length=LONGEST_NOTE)


class TicketInput(Input):
    ticket_url = serializers.CharField(
        allow_blank=True, max_length=LONGEST_URL, help_text="http or https. Empty removes it."
    )


class SignalQuery(Query):
    node = name_filter("node__name")
    outcome = serializers.ChoiceField(Outcome.values, required=False)
    incident = serializers.IntegerField(required=False, min_value=1, max_value=LARGEST_ID)


class IncidentQuery(Query):
    node = name_filter("node__name")
    rack = RackFilter(source="rack__name")
    open = serializers.BooleanField(required=False, source="ended_at__isnull")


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


class DowntimeSerializer(serializers.Serializer[Any]):
    job = serializers.IntegerField(source="job.id")
    outcome = serializers.ChoiceField([fate.value for fate in Fate], source="fate.value")
    recovery = serializers.CharField(help_text="The steps that recovery chose for it.")
    down_since = serializers.DateTimeField(source="since", allow_null=True)
    down_until = serializers.DateTimeField(source="until", allow_null=True)
    down_s = serializers.FloatField(allow_null=True, help_text="So far, if it is still down.")


class ObservedHitSerializer(serializers.Serializer[Any]):
    job = serializers.IntegerField(source="attempt.job_id", allow_null=True, help_text="Null once pruned.")
    external_name = serializers.CharField()
    team = serializers.CharField()
    owner = serializers.CharField()
    nodes = texts(help_text="The incident's nodes that it was on.")
    outcome = serializers.ChoiceField([fate.value for fate in ObservedFate], source="fate.value")
    left_at = serializers.DateTimeField(allow_null=True, help_text="When it was no longer on them.")


class NoteSerializer(serializers.ModelSerializer[Note]):
    class Meta:
        model = Note
        fields = ["id", "author", "text", "at"]


class NodeCheckSerializer(serializers.ModelSerializer[NodeCheck]):
    log = serializers.SerializerMethodField(help_text="The end of its output. Null except for operators.")

    class Meta:
        model = NodeCheck
        fields = ["job", "asked_by", "asked_at", "verdict", "why", "log", "ended_at"]

    def get_log(self, check: NodeCheck) -> str | None:
        return check.log if allows(user_of(self.context["request"]), Role.OPERATOR) else None


class IncidentSerializer(serializers.ModelSerializer[Incident]):
    rack = serializers.CharField(source="rack.name")
    node = serializers.CharField(source="node.name", allow_null=True)
    jobs = numbers(help_text="Those that were on it.")
    evidence = SignalSerializer(many=True)
    downtime = DowntimeSerializer(many=True)
    observed_jobs = ObservedHitSerializer(many=True)
    out_s = serializers.FloatField(help_text="How long it was out of service, or has been so far.")
    notes = NoteSerializer(many=True)
    checks = NodeCheckSerializer(many=True)

    class Meta:
        model = Incident
        fields = [
            *("id", "rack", "node", "cause", "action", "jobs"),
            *("opened_by", "opened_at", "ended_by", "ended_at", "evidence", "downtime"),
            *("out_s", "ticket_url", "notes", "checks", "observed_jobs"),
        ]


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


class IncidentViewSet(viewsets.ReadOnlyModelViewSet[Incident]):
    queryset = Incident.objects.select_related("rack", "node").prefetch_related(
        "evidence__node", "downtime__job", "observed_jobs__attempt__job", "notes", "checks"
    )
    serializer_class = IncidentSerializer
    lookup_value_regex = ID_IN_PATH
    ordering_fields = ["opened_at", "ended_at"]
    read_role = Role.VIEWER
    write_role = Role.OPERATOR

    def filter_queryset(self, queryset: QuerySet[Incident, Any]) -> QuerySet[Incident, Any]:
        return queryset.filter(**IncidentQuery.lookups(self.request.query_params))

    @operation("List incidents", IncidentSerializer, query=IncidentQuery)
    def list(self, request: Request) -> Response:
        return super().list(request)

    @operation("Get an incident", IncidentSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        return super().retrieve(request)

    @operation("Link it to a ticket", IncidentSerializer, body=TicketInput)
    @action(detail=True, methods=["post"])
    def ticket(self, request: Request, pk: str) -> Response:
        notes.link_ticket(self.get_object(), user_of(request), **TicketInput.read(request.data))
        return super().retrieve(request)

    @operation("Add a note to it", {201: NoteSerializer}, body=NoteInput)
    @action(detail=True, methods=["post"], url_path="notes")
    def note(self, request: Request, pk: str) -> Response:
        note = notes.add(self.get_object(), user_of(request), **NoteInput.read(request.data))
        return Response(NoteSerializer(note).data, status.HTTP_201_CREATED)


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
