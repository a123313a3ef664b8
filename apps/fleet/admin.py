from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from apps.accounts.access import user_of
from apps.audit.admin import ReadOnlyAdmin
from apps.fleet import services
from apps.fleet.models import Gpu, Hold, Node, Rack


class EquipmentAdmin(ReadOnlyAdmin):
    actions = ["repair"]
    list_filter = ["health"]
    search_fields = ["name"]

    @admin.action(description="Mark as repaired, with no node check")
    def repair(self, request: HttpRequest, queryset: QuerySet[Node] | QuerySet[Rack]) -> None:
        for target in queryset:
            services.repair(target, user_of(request))


@admin.register(Rack)
class RackAdmin(EquipmentAdmin):
    list_display = ["name", "alias", "gpu_type", "spine", "health", "health_reason"]


@admin.register(Node)
class NodeAdmin(EquipmentAdmin):
    list_display = ["name", "rack", "gpu_count", "condition", "health", "health_reason"]


@admin.register(Gpu)
class GpuAdmin(ReadOnlyAdmin):
    list_display = ["node", "index"]
    search_fields = ["node__name"]


@admin.register(Hold)
class HoldAdmin(ReadOnlyAdmin):
    list_display = ["id", "node", "rack", "team", "owner", "reason", "starts_at", "ends_at", "released_at"]
    list_select_related = ["node", "rack", "team"]
