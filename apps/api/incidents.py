"""incidents/: each fault, what it cost its jobs, and the notes and ticket that operators add."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allows, user_of
from apps.accounts.models import Role
from apps.api.health import SignalSerializer
from apps.api.inputs import ID_IN_PATH, Input, Query, RackFilter, name_filter
from apps.api.operations import operation
from apps.api.outputs import numbers, texts
from apps.health import notes
from apps.health.models import (
    LONGEST_NOTE,
    LONGEST_URL,
    Fate,
    Incident,
    NodeCheck,
    Note,
    ObservedFate,
)


class NoteInput(Input):
    text = serializers.CharField(max_length=LONGEST_NOTE)


class TicketInput(Input):
    ticket_url = serializers.CharField(
        allow_blank=True, max_length=LONGEST_URL, help_text="http or https. Empty removes it."
    )


class IncidentQuery(Query):
    node = name_filter("node__name")
    rack = RackFilter(source="rack__name")
    open = serializers.BooleanField(required=False, source="ended_at__isnull")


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
