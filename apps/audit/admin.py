from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db import connection
from django.db.models import PROTECT, Model, QuerySet
from django.http import HttpRequest

from apps.audit.changes import record_change, record_deletion, stored_values
from apps.audit.filters import SEARCHED
from apps.audit.models import Event
from apps.audit.services import record
from apps.edits import OnlyEdits
from apps.words import count

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin


class ReadOnlyAdmin(ModelAdmin):
    """Shows rows that only services and loops may change."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class EditingAdmin(ModelAdmin):
    """Changes only the fields that were edited, and leaves the rest as they are now."""

    def get_form(
        self, request: HttpRequest, obj: Model | None = None, change: bool = False, **options: Any
    ) -> Any:
        form = super().get_form(request, obj, change=change, **options)
        return type(form.__name__, (OnlyEdits, form), {}) if obj else form

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        """Return the row. For a save it is locked, as Django writes back every column that it read."""
        row = super().get_object(request, object_id, from_field)
        if row and request.method == "POST" and connection.in_atomic_block:
            row.refresh_from_db(from_queryset=self.model._base_manager.select_for_update(no_key=True))
        return row


class AuditedAdmin(EditingAdmin):
    """Writes an audit event for each addition, change and deletion, with the values."""

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        row = super().save_form(request, form, change)
        row.values_before_form = stored_values(row)
        return row

    def log_addition(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        record_change(request.user, self._kind, obj, before={})
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        entry = super().log_change(request, obj, message)
        if before := getattr(obj, "values_before_form", None):
            record_change(request.user, self._kind, obj, before)
        else:  # The password form, which has no value to tell.
            record(request.user, "changed", self._kind, obj, entry.get_change_message())
        return entry

    def log_deletions(self, request: HttpRequest, queryset: QuerySet[Any]) -> Any:
        for obj in queryset:
            record_deletion(request.user, self._kind, obj)
        return super().log_deletions(request, queryset)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Count the records that prevent a deletion. Django would blame permissions, or list every job."""
        in_the_way = [
            f"{row} has {count(number, str(link.related_model._meta.verbose_name))} on record"
            for link in self.opts.related_objects
            if link.on_delete is PROTECT
            for row in objs
            if (number := link.related_model._base_manager.filter(**{link.field.name: row}).count())
        ]
        if in_the_way:
            return [], {}, set(), in_the_way
        doomed, *rest = super().get_deleted_objects(objs, request)
        return [*doomed, *self._memberships(objs)], *rest

    def _memberships(self, rows: Iterable[Model]) -> list[str]:
        """Name what each row would be taken out of. Django gives only the numbers of the links."""
        return [
            f"The link from {row} to the {other._meta.verbose_name} {other}"
            for link in self.opts.related_objects
            if link.many_to_many
            for row in rows
            for other in getattr(row, link.name).all()
        ]

    @property
    def _kind(self) -> str:
        return str(self.opts.verbose_name)


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "action", "kind", "subject", "why"]
    show_full_result_count = False
    search_fields = SEARCHED
