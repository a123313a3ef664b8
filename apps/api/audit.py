"""audit/, and the history of one job, node or rack."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.generics import GenericAPIView
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.audit.filters import EventFilter
from apps.audit.models import Event


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["id", "at", "actor", "action", "kind", "subject", "why"]


@extend_schema_view(list=extend_schema(summary="List who did what, and why"))
class EventViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Event]):
    queryset = Event.objects.all()
    serializer_class = EventSerializer
    filterset_class = EventFilter
    read_role = Role.OPERATOR
    write_role = Role.ADMIN


def page_of_events(view: GenericAPIView[Any], events: QuerySet[Event]) -> Response:
    return view.get_paginated_response(EventSerializer(view.paginate_queryset(events), many=True).data)
