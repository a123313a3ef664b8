from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.routers import SimpleRouter

from apps.accounts.models import Role
from apps.api.inputs import Input
from apps.api.paging import EquipmentPages
from apps.audit.services import record
from apps.webhooks.models import EVENTS, Webhook
from apps.webhooks.outbox import prepare_for_edit


class WebhookSerializer(Input, serializers.ModelSerializer[Any]):
    events = serializers.ListField(
        child=serializers.ChoiceField(EVENTS), required=False, max_length=len(EVENTS)
    )

    class Meta:
        model = Webhook
        fields = ["name", "url", "events", "is_active", "problem", "retry_at"]


@extend_schema_view(
    list=extend_schema(summary="List webhooks"),
    retrieve=extend_schema(summary="Get a webhook"),
    create=extend_schema(summary="Add a webhook"),
    partial_update=extend_schema(summary="Change a webhook, and retry it at once"),
    destroy=extend_schema(summary="Delete a webhook"),
)
class WebhookViewSet(viewsets.ModelViewSet[Webhook]):
    queryset = Webhook.objects.all()
    serializer_class = WebhookSerializer
    pagination_class = EquipmentPages
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]
    lookup_field = "name"
    lookup_value_regex = "[-\\w]+"
    read_role = write_role = Role.ADMIN

    @transaction.atomic
    def perform_create(self, serializer: serializers.BaseSerializer[Webhook]) -> None:
        record(self.request.user, "added", "webhook", serializer.save())

    @transaction.atomic
    def perform_update(self, serializer: Any) -> None:
        prepare_for_edit(serializer.instance)
        record(
            self.request.user, "changed", "webhook", serializer.save(), ", ".join(serializer.validated_data)
        )

    @transaction.atomic
    def perform_destroy(self, instance: Webhook) -> None:
        record(self.request.user, "deleted", "webhook", instance)
        instance.delete()


router = SimpleRouter()
router.register("webhooks", WebhookViewSet, "webhook")
