from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from apps.audit.admin import AuditedAdmin, ReadOnlyAdmin
from apps.webhooks.models import EVENTS, Delivery, Webhook, usual_events
from apps.webhooks.outbox import prepare_for_edit


class WebhookForm(forms.ModelForm):  # type: ignore[type-arg]
    events = forms.MultipleChoiceField(
        choices=[(name, name) for name in EVENTS], initial=usual_events, widget=forms.CheckboxSelectMultiple
    )


@admin.register(Webhook)
class WebhookAdmin(AuditedAdmin):
    form = WebhookForm
    list_display = ["name", "state", "trouble"]
    readonly_fields = ["deliveries_page"]

    @admin.display(description="Deliveries")
    def deliveries_page(self, webhook: Webhook) -> str:
        if webhook.pk is None:
            return "Save it, and it can be tested."
        url = reverse("console:webhook", args=[Webhook.objects.get(pk=webhook.pk).name])
        return format_html('<a href="{}">See them, or send a test</a>', url)

    def save_model(self, request: HttpRequest, obj: Webhook, form: Any, change: bool) -> None:
        prepare_for_edit(obj)
        obj.save()


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    list_display = ["event_id", "webhook", "state", "created_at", "ended_at", "problem"]
    list_filter = ["webhook"]
    show_full_result_count = False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        """Let a superuser delete deliveries, or else their webhook could not be deleted."""
        return request.user.is_superuser
