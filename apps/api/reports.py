from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.api.inputs import GpuTypeQuery, RackFilter
from apps.api.operations import operation
from apps.api.outputs import Output, by_gpu_class, numbers, one_of, one_page, whole_list
from apps.errors import Conflict
from apps.fleet.models import Rack
from apps.fleet.selectors import find_gpu_type, hardware_by_type
from apps.reports import export, selectors
from apps.reports.periods import LABELS, period_asked
from apps.reports.trend import trend


class PeriodQuery(GpuTypeQuery):
    period = one_of(LABELS, default="week")
    first_day = serializers.DateField(required=False, help_text="In UTC. It takes the place of `period`.")
    last_day = serializers.DateField(required=False, help_text="Included. Without it, up to now.")


class TrendQuery(GpuTypeQuery):
    rack = RackFilter()


class UsageSerializer(Output):
    gpu_hours = by_gpu_class("GpuHours", serializers.FloatField)(source="hours")
    restart_gpu_hours = serializers.FloatField(source="restart", help_text="Part of working.")
    lost_gpu_hours = serializers.FloatField(source="lost", help_text="Part of working.")
    observed_gpu_hours = serializers.FloatField(
        source="observed", help_text="Part of working. No restart or lost work is counted for it."
    )
    measured_gpu_hours = serializers.FloatField(
        source="measured", help_text="Of working and split: its activity was read. Not kept by rack or type."
    )
    idle_gpu_hours = serializers.FloatField(
        source="idle", allow_null=True, help_text="Part of measured. Null if nothing was measured."
    )
    usable_ratio = serializers.FloatField()
    fragmentation = serializers.FloatField()


class UsageStepSerializer(Output):
    start = serializers.DateTimeField()
    usage = UsageSerializer()


class RackUsageSerializer(Output):
    rack = serializers.CharField(source="rack.name")
    usage = UsageSerializer()


class TeamUsageSerializer(Output):
    team = serializers.CharField()
    usage = UsageSerializer()
    share = serializers.FloatField(help_text="Of all that the teams had.")
    reserved_idle_gpu_hours = serializers.FloatField(
        source="reserved_idle", help_text="Reserved for it, and used by nobody. Part of the fleet's held."
    )


class UserUsageSerializer(Output):
    user = serializers.CharField(help_text="A name here or on the cluster. Empty if it is not known.")
    usage = UsageSerializer()
    share = serializers.FloatField(help_text="Of all that the users had.")


class IdleJobSerializer(Output):
    job = serializers.IntegerField(source="job.id")
    name = serializers.CharField(source="job.name")
    team = serializers.CharField(source="job.team.name", allow_null=True)
    user = serializers.CharField(source="job.owner_name")
    idle_gpu_hours = serializers.FloatField(source="idle")
    share = serializers.FloatField(help_text="Of the fleet's idle GPU-hours.")


class WaitsSerializer(Output):
    size = serializers.CharField()
    jobs = serializers.IntegerField()
    median_s = serializers.IntegerField()
    p95_s = serializers.IntegerField()
    longest_s = serializers.IntegerField()


class ReportSerializer(Output):
    period = serializers.CharField(source="period.name", help_text="`dates` if `first_day` was given.")
    gpu_type = serializers.CharField(help_text="If given, teams, users, idle jobs and waits are empty.")
    since = serializers.DateTimeField()
    until = serializers.DateTimeField()
    slice_sizes = numbers(help_text="More than one only if the fleet's default changed.")
    fleet = UsageSerializer()
    over_time = serializers.SerializerMethodField()
    racks = RackUsageSerializer(many=True, help_text="The most fragmented first.")
    teams = TeamUsageSerializer(many=True)
    users = UserUsageSerializer(many=True)
    idle_jobs = IdleJobSerializer(
        many=True,
        help_text=f"The {selectors.MOST_IDLE_JOBS} with the most idle time, of those that are still kept.",
    )
    waits = WaitsSerializer(many=True)

    @extend_schema_field(UsageStepSerializer(many=True))
    def get_over_time(self, report: selectors.Report) -> Any:
        steps = [{"start": start, "usage": usage} for start, usage in report.over_time.items()]
        return UsageStepSerializer(steps, many=True).data


class PointSerializer(Output):
    """The figures at one time. They are null where most of the GPU-time is unknown."""

    at = serializers.DateTimeField()
    usable_ratio = serializers.FloatField(allow_null=True)
    fragmentation = serializers.FloatField(allow_null=True)


class ReportView(APIView):
    @operation("Get a period's GPU-hours and waits", ReportSerializer, query=PeriodQuery)
    def get(self, request: Request) -> Response:
        """Answers 409 if no history has been recorded in the period."""
        return Response(ReportSerializer(_report(request)).data)


class TableView(APIView):
    @operation(
        "Download one of a report's tables",
        {(200, "text/csv"): OpenApiTypes.STR},
        query=PeriodQuery,
        parameters=[OpenApiParameter("table", str, OpenApiParameter.PATH, enum=list(export.TABLES))],
    )
    def get(self, request: Request, table: str) -> HttpResponse:
        if table not in export.TABLES:
            raise Http404(f"the tables are {', '.join(export.TABLES)}")
        text = export.as_csv(export.TABLES[table](_report(request)))
        return HttpResponse(text, content_type="text/csv; charset=utf-8")


class TrendView(APIView):
    @operation(
        "Get the last day's figures, of the fleet or a rack", whole_list(PointSerializer), query=TrendQuery
    )
    def get(self, request: Request) -> Response:
        asked = TrendQuery.read(request.query_params)
        rack_id = get_object_or_404(Rack, name=asked["rack"]).id if "rack" in asked else None
        gpu_type = asked["gpu_type"] and find_gpu_type(asked["gpu_type"], hardware_by_type())
        return one_page(PointSerializer, trend(rack_id, gpu_type))


def _report(request: Request) -> selectors.Report:
    asked = PeriodQuery.read(request.query_params)
    period = period_asked(asked["period"], asked.get("first_day"), asked.get("last_day"))
    report = selectors.report(period, asked["gpu_type"])
    if report is None:
        raise Conflict("there is no history yet")
    return report
