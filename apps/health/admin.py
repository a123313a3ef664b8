from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from apps.accounts.access import user_of
from apps.audit.admin import AuditedAdmin, ReadOnlyAdmin
from apps.health import brake
from apps.health.models import Brake, Incident, Signal, XidRule


@admin.register(XidRule)
class XidRuleAdmin(AuditedAdmin):
    list_display = ["xid", "action", "note"]
    list_filter = ["action"]

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        """Forbid deleting, as a table that was emptied gets the defaults again. Use "record only"."""
        return False


@admin.register(Signal)
class SignalAdmin(ReadOnlyAdmin):
    list_display = ["at", "source", "host", "kind", "xid", "outcome", "incident"]
    list_filter = ["outcome", "source"]
    list_select_related = ["incident"]
    search_fields = ["host", "detail"]


@admin.register(Incident)
class IncidentAdmin(ReadOnlyAdmin):
    list_display = ["id", "rack", "node", "cause", "action", "opened_at", "ended_at"]
    list_select_related = ["rack", "node"]


@admin.register(Brake)
class BrakeAdmin(ReadOnlyAdmin):
    actions = ["reset"]
    list_display = ["__str__", "engaged_at", "reason"]

    @admin.action(description="Reset, and act on the nodes that still alarm")
    def reset(self, request: HttpRequest, queryset: QuerySet[Brake]) -> None:
        brake.reset(user_of(request))
