from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import user_of
from apps.accounts.models import Role
from apps.api import job_outputs as outputs
from apps.api.audit import EventSerializer, page_of_events
from apps.api.inputs import ID_IN_PATH, DryRunQuery, Input, Query, ReasonInput, shared
from apps.api.job_outputs import JobSerializer
from apps.api.operations import operation
from apps.api.outputs import texts
from apps.audit.services import history
from apps.errors import Conflict, Invalid
from apps.formats.job.spec import JOB_FIELDS, JobField, JobSpec, Kind
from apps.insight import logs, terminal
from apps.insight.standing import standings
from apps.insight.timeline import timeline
from apps.insight.waiting import dry_run, explain
from apps.jobs import services
from apps.jobs.failures import telling_failure
from apps.jobs.filters import JobFilter
from apps.jobs.idempotency import submit_once
from apps.jobs.models import Job, SubmitKey
from apps.jobs.selectors import placements, spec_of

KEY = "Idempotency-Key"
REPLAYED = "Idempotent-Replayed"
KEY_HEADERS = [
    OpenApiParameter(
        KEY,
        {"type": "string", "minLength": 1, "maxLength": SubmitKey.LONGEST},
        OpenApiParameter.HEADER,
        description="The same request with the same key gives the same job. Another request gets 409.",
    ),
    OpenApiParameter(
        REPLAYED,
        bool,
        OpenApiParameter.HEADER,
        description="An earlier request made the job.",
        response=[201],
    ),
]
SUBMITTED = {200: outputs.OutlookSerializer, 201: JobSerializer}


def _input_for(about: JobField) -> Any:
    options: dict[str, Any] = {"required": False, "allow_null": True, "help_text": about.meaning}
    verbatim: dict[str, Any] = {"allow_blank": True, "trim_whitespace": False}
    bounds = {"minimum": about.least, "maximum": about.most}
    number = _described(serializers.IntegerField, {"type": "integer", **bounds})
    match about.kind:
        case Kind.NUMBER | Kind.SECONDS:
            return number(**options)
        case Kind.NUMBERS:
            return serializers.ListField(child=number(), max_length=about.most, **options)
        case Kind.FLAG:
            return serializers.BooleanField(**options)
        case Kind.VARIABLES:
            return serializers.DictField(child=serializers.CharField(**verbatim), **options)
        case Kind.NAMES:
            return texts(max_length=about.most, **options)
    limits = {"enum": [*about.choices, None]} if about.choices else {"maxLength": about.most}
    return _described(serializers.CharField, {"type": "string", **limits})(**verbatim, **options)


def _described(field: type, schema: dict[str, Any]) -> Any:
    """Return a subclass of `field` whose schema shows limits. JobSpec is what enforces them."""
    return extend_schema_field(schema)(type(field.__name__, (field,), {}))


class JobInput(Input):
    """A job to submit. Only a size is required: `nodes` or `gpus`. Null means the default."""

    def get_fields(self) -> dict[str, Any]:
        return {name: _input_for(about) for name, about in JOB_FIELDS.items()}


class JobChangeInput(Input):
    priority = serializers.IntegerField(required=False)
    movable = serializers.BooleanField(required=False)


class AttemptQuery(Query):
    attempt = serializers.IntegerField(default=None, min_value=1, max_value=2**31 - 1)


class RankQuery(AttemptQuery):
    rank = serializers.IntegerField(default=0, min_value=0)


class LogQuery(RankQuery):
    launch = serializers.IntegerField(
        default=None, min_value=1, help_text="A replaced rank has several in an attempt. By default the last."
    )
    offset = serializers.IntegerField(
        default=0, min_value=-(2**53), max_value=2**53, help_text="In bytes; from the end if negative."
    )


@extend_schema_view(list=extend_schema(summary="List jobs"), retrieve=extend_schema(summary="Get a job"))
class JobViewSet(viewsets.ReadOnlyModelViewSet[Job]):
    queryset = (
        Job.objects.select_related("owner", "team", "profile", "activity")
        .defer("activity__chart")
        .prefetch_related("attempts")
    )
    lookup_value_regex = ID_IN_PATH
    filterset_class = JobFilter
    ordering_fields = ["submitted_at", "finished_at", "priority", "gpus", "name"]
    paged_actions = ["history"]
    read_role = Role.VIEWER
    write_role = Role.SUBMITTER

    def get_serializer(self, shown: Any = None, *, many: bool = False, **_: Any) -> Any:
        if shown is None:
            return JobSerializer()
        jobs = shown if many else [shown]
        context = {"user": user_of(self.request), "placements": placements(jobs), "waiting": explain(jobs)}
        context["standings"] = standings(jobs)
        return JobSerializer(shown, many=many, context=context)

    @operation("Submit a job", SUBMITTED, query=DryRunQuery, body=JobInput, parameters=KEY_HEADERS)
    def create(self, request: Request) -> Response:
        """Queues the job. A dry run answers 200, with where the job would start or why it would wait."""
        given = _without_nulls(JobInput.read(request.data))
        return self._submit(JobSpec(**given), services.submit, given)

    @operation("Submit a copy of a job", SUBMITTED, query=DryRunQuery, body=JobInput, parameters=KEY_HEADERS)
    @action(detail=True, methods=["post"])
    def resubmit(self, request: Request, pk: str) -> Response:
        """The body has what to change. Only for its team and operators. A new size resets `slice_nodes`."""
        original, changes = self.get_object(), JobInput.read(request.data)
        fields = asdict(spec_of(original, user_of(request)))
        if changes.get("nodes") or changes.get("gpus"):
            fields |= dict.fromkeys(["nodes", "gpus", "slice_nodes"])
        spec = JobSpec(**_without_nulls(fields | changes))
        return self._submit(
            spec, lambda spec, user: services.resubmit(original, user, spec), [original.id, changes]
        )

    @operation("Change a job's priority, or whether it is movable", JobSerializer, body=JobChangeInput)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Only its team and operators may change it."""
        services.change(self.get_object(), user_of(request), **JobChangeInput.read(request.data))
        return self.retrieve(request)

    @operation("Cancel a job", JobSerializer, body=ReasonInput)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Only its team and operators may cancel it. Asking twice is harmless."""
        services.cancel(self.get_object(), user_of(request), **ReasonInput.read(request.data))
        return self.retrieve(request)

    @operation("Read part of a rank's log", outputs.LogSerializer, query=LogQuery)
    @action(detail=True)
    def logs(self, request: Request, pk: str) -> Response:
        """Only its team and operators may read it. To follow, ask again with `launch` and `next_offset`."""
        query = LogQuery.read(request.query_params)
        return Response(asdict(logs.read_log(self._job_with_logs(query["rank"]), **query)))

    @operation("Download a rank's whole log", {(200, "text/plain"): OpenApiTypes.STR}, query=RankQuery)
    @action(detail=True, url_path="logs/download")
    def download(self, request: Request, pk: str) -> StreamingHttpResponse:
        """Gives the logs of all the rank's launches in order. Only its team and operators may read them."""
        query = RankQuery.read(request.query_params)
        text = logs.whole_log(self._job_with_logs(query["rank"]), **query)
        return StreamingHttpResponse(text, content_type="text/plain; charset=utf-8")

    @operation("Find the rank that failed first", outputs.FirstFailureSerializer, query=AttemptQuery)
    @action(detail=True)
    def failure(self, request: Request, pk: str) -> Response:
        """Looks in the latest attempt by default, or else the one before. Only for its team and operators."""
        failure = telling_failure(self._job_with_logs(), **AttemptQuery.read(request.query_params))
        last_lines = None
        with suppress(Conflict):
            last_lines = terminal.plain(logs.last_lines(failure.launch)) if failure else None
        return Response(outputs.FirstFailureSerializer({"failure": failure, "last_lines": last_lines}).data)

    @operation("See where its time went, and the work that it lost", outputs.TimelineSerializer)
    @action(detail=True)
    def timeline(self, request: Request, pk: str) -> Response:
        return Response(outputs.TimelineSerializer(timeline(self.get_object())).data)

    @operation("List what happened to it", EventSerializer(many=True))
    @action(detail=True)
    def history(self, request: Request, pk: str) -> Response:
        return page_of_events(self, history("job", self.get_object().id))

    def _submit(self, spec: JobSpec, submit: Callable[[JobSpec, Any], Job], asked: object) -> Response:
        user, key = user_of(self.request), self.request.headers.get(KEY)
        if DryRunQuery.read(self.request.query_params)["dry_run"]:
            return Response(asdict(dry_run(spec, user)))
        if key is None:
            job, is_replay = submit(spec, user), False
        elif 0 < len(key) <= SubmitKey.LONGEST and key.isascii() and key.isprintable():
            job, is_replay = submit_once(partial(submit, spec, user), user, key, asked)
        else:
            raise Invalid(KEY, f"must be 1 to {SubmitKey.LONGEST} printable ASCII characters")
        if is_replay:
            return Response(
                self.get_serializer(job).data, status.HTTP_201_CREATED, headers={REPLAYED: "true"}
            )
        return Response(shared(outputs.NewJobSerializer).to_representation(job), status.HTTP_201_CREATED)

    def _job_with_logs(self, rank: int = 0) -> Job:
        job = self.get_object()
        logs.require_reader(job, user_of(self.request), rank)
        return job


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
