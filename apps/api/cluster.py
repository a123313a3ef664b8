from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.models import Role
from apps.api.operations import operation
from apps.api.outputs import Output, one_page, texts, whole_list
from apps.insight import cluster
from apps.loops.pulse import pulses


class ServerSerializer(Output):
    name = serializers.CharField()
    gpu_type = serializers.CharField()
    gpus = serializers.IntegerField()


class ClusterSerializer(Output):
    backend = serializers.CharField()
    observes_only = serializers.BooleanField()
    seen_at = serializers.DateTimeField(allow_null=True)
    is_stale = serializers.BooleanField()
    problem = serializers.CharField(help_text="Why the latest look at the cluster failed, if it did.")
    warnings = texts()
    servers = ServerSerializer(many=True, help_text="GPU servers that are not rack-scale, and in no figure.")


class OtherJobSerializer(Output):
    name = serializers.CharField()
    owner = serializers.CharField()
    nodes = serializers.IntegerField()
    gpus = serializers.IntegerField()
    is_running = serializers.BooleanField()
    racks = texts()
    is_split = serializers.BooleanField()
    is_blocked_by_racks = serializers.BooleanField(help_text="Enough nodes are idle, but not within racks.")
    reason = serializers.CharField()


class LoopSerializer(Output):
    name = serializers.CharField()
    every_s = serializers.FloatField()
    ran_at = serializers.DateTimeField(allow_null=True)
    is_running = serializers.BooleanField()
    is_quiet = serializers.BooleanField(help_text="It has missed its turns.")


class ClusterView(APIView):
    @operation("Get the backend's status", ClusterSerializer)
    def get(self, request: Request) -> Response:
        return Response(ClusterSerializer(cluster.status()).data)


class OtherJobsView(APIView):
    @operation("List other people's jobs on the cluster", whole_list(OtherJobSerializer))
    def get(self, request: Request) -> Response:
        return one_page(OtherJobSerializer, cluster.jobs_running_or_in_line())


class LoopsView(APIView):
    read_role = Role.OPERATOR
    write_role = Role.ADMIN

    @operation("List the background loops, and when each last ran", whole_list(LoopSerializer))
    def get(self, request: Request) -> Response:
        return one_page(LoopSerializer, pulses())
