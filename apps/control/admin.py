from django.contrib import admin
from django.db.models import Model
from django.forms import BaseForm
from django.http import HttpRequest

from apps.accounts.access import user_of
from apps.audit.admin import EditingAdmin, ReadOnlyAdmin
from apps.control.models import Move, Plan, Policy
from apps.control.services import policy


@admin.register(Policy)
class PolicyAdmin(EditingAdmin):
    def save_model(self, request: HttpRequest, obj: Model, form: BaseForm, change: bool) -> None:
        policy.change(user_of(request), **{name: form.cleaned_data[name] for name in form.changed_data})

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
