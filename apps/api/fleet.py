from collections import Counter
from dataclasses import asdict
from typing import get_args

from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.access import user_of
from apps.api.inputs import DryRunQuery, GpuTypeQuery, Query
from apps.api.operations import operation
from apps.api.outputs import FiguresSerializer, Output, one_of, one_page, texts, whole_list
from apps.clusters.fleet_file import MAX_FILE_BYTES
from apps.control.decider import kept
from apps.control.services.importing import import_fleet
from apps.engine.capacity import total
from apps.engine.state import State
from apps.fleet.aliases import aliases
from apps.insight import attention, slice_advice
from apps.insight.overview import overview
from apps.insight.potential import potential
from apps.jobs.models import Job


class SliceQuery(Query):
    slice = serializers.IntegerField(
        default=None,
        min_value=1,
        max_value=100_000,
        help_text="In nodes. By default, the fleet's or the GPU type's own.",
    )


class FiguresQuery(SliceQuery, GpuTypeQuery):
    pass


class ImportQuery(DryRunQuery):
    gpus_per_node = serializers.IntegerField(
        default=None, help_text="By default the file's, else the fleet's, else 4."
    )


class AdviceQuery(Query):
    unavailability = serializers.FloatField(default=None, help_text="The share of nodes down, from 0 to 1.")
    racks = serializers.IntegerField(default=None, help_text="Ask about a fleet of this many racks.")


class GpuTypeSerializer(Output):
    name = serializers.CharField(help_text="Empty for the racks of no known type.")
    gpus_per_node = serializers.IntegerField()
    racks = serializers.IntegerField()


class RacklessSerializer(FiguresSerializer):
    nodes = serializers.IntegerField()


class FleetSerializer(FiguresSerializer):
    in_no_rack = RacklessSerializer(help_text="The part of these figures that no rack accounts for.")
    gpu_types = GpuTypeSerializer(many=True, help_text="Those of the whole fleet, the commonest first.")
    slice_nodes = serializers.IntegerField()
    racks = serializers.IntegerField()
    nodes = serializers.IntegerField()


class AliasSerializer(Output):
    name = serializers.CharField()
    alias = serializers.CharField()


class AttentionSerializer(Output):
    title = serializers.CharField()
    cause = serializers.CharField()
    since = serializers.DateTimeField(allow_null=True)
    tone = one_of(get_args(attention.Tone), help_text="The class of GPU whose mark the console gives it.")
    kind = one_of(get_args(attention.Kind), help_text="What it is about.")
    subject = serializers.CharField(help_text="Its name or id. Empty unless it is about one of several.")


class PotentialSerializer(Output):
    slices = serializers.IntegerField(help_text="That would fit, were the best plan run.")
    moves = serializers.IntegerField()


class SliceSizeSerializer(Output):
    slice_nodes = serializers.IntegerField()
    usable_nodes = serializers.IntegerField()
    usable_gpus = serializers.IntegerField()
    share = serializers.FloatField(help_text="Of the installed nodes.")


class MeasuredSerializer(Output):
    unavailability = serializers.FloatField(allow_null=True, help_text="Null with too little history.")
    days = serializers.FloatField()
    outages = serializers.IntegerField()
    is_rough = serializers.BooleanField(help_text="It rests on few outages.")


class AdviceSerializer(Output):
    racks = serializers.IntegerField(source="advice.racks")
    unavailability = serializers.FloatField(source="advice.unavailability")
    verdict = serializers.CharField(source="advice.verdict")
    sizes = SliceSizeSerializer(source="advice.sizes", many=True)
    basis = one_of(slice_advice.Basis, help_text="Where `unavailability` comes from.")
    measured_days = serializers.SerializerMethodField(help_text="Null unless the basis is measured.")
    history = MeasuredSerializer()
    installed_gpus = serializers.IntegerField()
    break_even = serializers.FloatField(allow_null=True, help_text="Below it, whole racks win.")
    unavailabilities = serializers.ListField(child=serializers.FloatField())
    curves = serializers.DictField(
        child=serializers.ListField(child=serializers.FloatField()),
        help_text="By slice size, the usable GPUs at each of `unavailabilities`.",
    )

    def get_measured_days(self, outlook: slice_advice.Outlook) -> float | None:
        return outlook.history.days if outlook.basis is slice_advice.Basis.MEASURED else None


class ChangesSerializer(Output):
    dry_run = serializers.BooleanField()
    racks = serializers.IntegerField()
    nodes = serializers.IntegerField()
    gpus = serializers.IntegerField()
    racks_added = texts()
    racks_removed = texts()
    racks_changed = texts(help_text="Each change of a rack's GPU type, spine or alias, in words.")
    nodes_added = texts()
    nodes_removed = texts()
    nodes_changed = texts(help_text="Moved to another rack, or given another number of GPUs.")
    notes = texts(help_text="How the file was read, such as which rows were left out.")
    warnings = texts(help_text="For a dry run: what it would do to waiting jobs and to holds.")


def _gpu_types(state: State) -> list[dict[str, object]]:
    racks = Counter(rack.gpu_type for rack in state.racks if not rack.is_placeholder)
    return [
        {"name": name, "gpus_per_node": gpus, "racks": racks[name]} for name, gpus in state.node_gpus.items()
    ]


class FleetView(APIView):
    @operation("Get the fleet's usable ratio and fragmentation", FleetSerializer, query=FiguresQuery)
    def get(self, request: Request) -> Response:
        asked = FiguresQuery.read(request.query_params)
        fleet = overview(asked["slice"], gpu_type=asked["gpu_type"])
        racks = [capacity.rack for capacity in fleet.chosen]
        rackless = [capacity for capacity in fleet.chosen if capacity.rack.is_placeholder]
        sizes = {
            "racks": sum(not rack.is_placeholder for rack in racks),
            "nodes": sum(len(rack.nodes) for rack in racks),
            "in_no_rack": {
                "nodes": sum(len(capacity.rack.nodes) for capacity in rackless),
                **total(capacity.figures for capacity in rackless).as_data(),
            },
        }
        types = {"gpu_types": _gpu_types(fleet.state)}
        return Response({"slice_nodes": fleet.slice_nodes, **sizes, **types, **fleet.figures.as_data()})


class AttentionView(APIView):
    @operation("List what needs attention, the gravest first", whole_list(AttentionSerializer))
    def get(self, request: Request) -> Response:
        """Lists the first few of each kind, then an item that counts the rest, as the fleet page does."""
        with kept.for_reading() as snapshot:
            items = attention.needs_attention(snapshot.state, Job.objects.queued().count())
        return one_page(AttentionSerializer, items)


class PotentialView(APIView):
    @operation(
        "Count the slices that would fit after defragmentation", PotentialSerializer, query=FiguresQuery
    )
    def get(self, request: Request) -> Response:
        asked = FiguresQuery.read(request.query_params)
        return Response(PotentialSerializer(potential(asked["slice"], asked["gpu_type"])).data)


class AliasesView(APIView):
    @operation("List the racks that have an alias", whole_list(AliasSerializer))
    def get(self, request: Request) -> Response:
        """Other answers give a rack by its name. This measures nothing, so it is cheaper than `racks/`."""
        return one_page(AliasSerializer, [{"name": name, "alias": it} for name, it in aliases().items()])


class AdviceView(APIView):
    @operation("Compare slice sizes", AdviceSerializer, query=AdviceQuery)
    def get(self, request: Request) -> Response:
        return Response(AdviceSerializer(slice_advice.outlook(**AdviceQuery.read(request.query_params))).data)


class ImportView(APIView):
    @operation(
        "Import a fleet file", ChangesSerializer, query=ImportQuery, body={"text/plain": OpenApiTypes.STR}
    )
    def post(self, request: Request) -> Response:
        """The file is the body, under any content type. It describes the whole fleet, and is applied whole
        or not at all. Nodes that it leaves out are retired, and come back with their health, holds and
        history if a later file names them. It gets 409 if it would drop, re-rack or resize a node that a job
        is using, or if the backend is not `local`.
        """
        query = ImportQuery.read(request.query_params)
        data = request.stream.read(MAX_FILE_BYTES + 1) if request.stream else b""
        changes = import_fleet(data, user_of(request), **query)
        return Response({"dry_run": query["dry_run"], **asdict(changes)})
