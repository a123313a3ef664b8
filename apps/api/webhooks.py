from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import user_of
from apps.accounts.models import Role
from apps.api.inputs import LARGEST_ID, Input
from apps.api.paging import InventoryPages, Pages
from apps.audit.changes import record_change, record_deletion, recording
from apps.webhooks import services
from apps.webhooks.models import EVENTS, Delivery, DeliveryState, Webhook, WebhookState
from apps.webhooks.outbox import prepare_for_edit


class WebhookSerializer(Input, serializers.ModelSerializer[Any]):
    events = serializers.ListField(
        child=serializers.ChoiceField(EVENTS), required=False, max_length=len(EVENTS)
    )
    state = serializers.ChoiceField(WebhookState.choices, read_only=True)
    waiting = serializers.IntegerField(read_only=True, help_text="Events still to be sent.")
    undelivered = serializers.IntegerField(read_only=True, help_text="Events given up, and not dismissed.")

    class Meta:
        model = Webhook
        fields = [
            "name",
            "url",
            "events",
            "is_active",
            "state",
            "problem",
            "retry_at",
            "waiting",
            "undelivered",
        ]


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    state = serializers.ChoiceField(DeliveryState.choices)
    body = serializers.DictField()

    class Meta:
        model = Delivery
        fields = ["id", "event_id", "state", "created_at", "ended_at", "problem", "body"]


class ResendInput(Input):
    delivery = serializers.IntegerField(
        default=None, min_value=1, max_value=LARGEST_ID, help_text="Its id. By default, all the undelivered."
    )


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
    pagination_class = InventoryPages
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]
    lookup_field = "name"
    lookup_value_regex = "[-\\w]+"
    read_role = write_role = Role.ADMIN

    @transaction.atomic
    def perform_create(self, serializer: serializers.BaseSerializer[Webhook]) -> None:
        record_change(self.request.user, "webhook", serializer.save(), before={})

    def perform_update(self, serializer: Any) -> None:
        with recording(self.request.user, "webhook", serializer.instance):
            prepare_for_edit(serializer.instance)
            serializer.save()

    @transaction.atomic
    def perform_destroy(self, instance: Webhook) -> None:
        record_deletion(self.request.user, "webhook", instance)
        instance.delete()

    @extend_schema(summary="List a webhook's deliveries", responses=DeliverySerializer(many=True))
    @action(detail=True, pagination_class=Pages)
    def deliveries(self, request: Request, name: str) -> Response:
        deliveries: Any = self.get_object().deliveries.all()  # The view is typed for webhooks.
        page: Any = self.paginate_queryset(deliveries)
        return self.get_paginated_response(DeliverySerializer(page, many=True).data)

    @extend_schema(summary="Queue a test", request=None, responses={202: DeliverySerializer})
    @action(detail=True, methods=["post"])
    def test(self, request: Request, name: str) -> Response:
        delivery = services.send_test(self.get_object(), user_of(request))
        return Response(DeliverySerializer(delivery).data, status.HTTP_202_ACCEPTED)

    @extend_schema(summary="Send events again", request=ResendInput)
    @action(detail=True, methods=["post"])
    def resend(self, request: Request, name: str) -> Response:
        services.send_again(self.get_object(), user_of(request), ResendInput.read(request.data)["delivery"])
        return self.retrieve(request)

    @extend_schema(summary="Dismiss the undelivered events", request=None)
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, name: str) -> Response:
        services.dismiss(self.get_object(), user_of(request))
        return self.retrieve(request)
