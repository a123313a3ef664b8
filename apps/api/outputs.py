"""Fields and serializers that several responses share."""

from collections.abc import Iterable
from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.response import Response

from apps.engine.capacity import GpuClass

Output = serializers.Serializer[Any]


def texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


def numbers(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.IntegerField(), **options)


def one_of(values: Iterable[str], **options: Any) -> serializers.ChoiceField:
    return serializers.ChoiceField([str(value) for value in values], **options)


def by_gpu_class(name: str, field: type[serializers.Field[Any, Any, Any, Any]]) -> Any:
    return type(name, (serializers.Serializer,), {each.value: field() for each in GpuClass})


def whole_list(item: type[serializers.BaseSerializer[Any]]) -> Any:
    """Return the schema of a list that always comes as one page."""
    fields = {"results": item(many=True), "next": serializers.CharField(allow_null=True)}
    name = f"{item.__name__.removesuffix('Serializer')}List"
    return extend_schema_serializer(many=False)(type(name, (serializers.Serializer,), fields))


def one_page(item: type[serializers.BaseSerializer[Any]], rows: Iterable[Any]) -> Response:
    return Response({"results": item(rows, many=True).data, "next": None})


class FiguresSerializer(Output):
    usable_ratio = serializers.FloatField(help_text="Working and placeable GPUs, as a share of all.")
    fragmentation = serializers.FloatField(help_text="Stranded and split GPUs, as a share of all.")
    gpus = by_gpu_class("GpuCounts", serializers.IntegerField)()
    idle_nodes = serializers.IntegerField()
    slices = serializers.IntegerField(help_text="How many more fit now.")
