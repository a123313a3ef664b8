from django.contrib import admin, messages
from django.db.models import Model
from django.forms import BaseForm
from django.http import HttpRequest
from django.utils.text import capfirst

from apps.accounts.access import user_of
from apps.audit.admin import EditingAdmin, ReadOnlyAdmin
from apps.control.models import Move, Plan, Policy
from apps.control.services import policy
from apps.control.services.policy_warnings import warnings_about


@admin.register(Policy)
class PolicyAdmin(EditingAdmin):
    def save_model(self, request: HttpRequest, obj: Model, form: BaseForm, change: bool) -> None:
        policy.change(user_of(request), **{name: form.cleaned_data[name] for name in form.changed_data})
        for warning in warnings_about(form.changed_data):
            self.message_user(request, f"{capfirst(warning)}.", messages.WARNING)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return not Policy.objects.exists()

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(Plan)
class PlanAdmin(ReadOnlyAdmin):
    list_display = ["id", "state", "slice_nodes", "for_job", "created_by", "created_at"]
    list_filter = ["state"]


@admin.register(Move)
class MoveAdmin(ReadOnlyAdmin):
    list_display = ["plan", "job", "step"]
