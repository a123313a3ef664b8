from django.contrib import admin

from apps.audit.admin import ReadOnlyAdmin
from apps.loops.models import Loop


@admin.register(Loop)
class LoopAdmin(ReadOnlyAdmin):
    list_display = ["name", "ran_at", "due"]
