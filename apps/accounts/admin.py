from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.models import Group
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.accounts.access import user_of
from apps.accounts.models import FailedSignIn, Team, Token, User
from apps.audit.admin import AuditedAdmin

NO_PASSWORDS = "People who use single sign-on can neither have a password nor set one for someone else."

admin.site.unregister(Group)  # Roles stand in for groups and permissions.


@admin.register(User)
class UserAdmin(AuditedAdmin, DjangoUserAdmin):  # type: ignore[type-arg]
    """Edits users. Admins cannot shut themselves out here, so one is always left."""

    fieldsets = [
        (None, {"fields": ["username", "password", "role", "teams", "is_active"]}),
        ("Person", {"fields": ["first_name", "last_name", "email"]}),
    ]
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "role", "teams"]})]
    sign_on_fieldsets = [
        (None, {"fields": ["username", "role", "teams", "is_active"]}),
        ("Single sign-on", {"fields": ["issuer", "subject", "vouched_at"]}),
    ]
    filter_horizontal = ["teams"]
    list_display = ["username", "role", "is_active", "last_login"]
    list_filter = ["role", "teams", "is_active"]

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> list[str]:
        own = ["role", "is_active"] if obj == request.user else []
        if isinstance(obj, User) and obj.issuer:
            return [*own, *obj.fields_from_provider, "issuer", "subject", "vouched_at"]
        return own

    def get_fieldsets(self, request: HttpRequest, obj: Model | None = None) -> Any:
        if isinstance(obj, User) and obj.issuer:
            return self.sign_on_fieldsets
        return super().get_fieldsets(request, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Refuse an admin from the provider: the form sets a password, which would outlast their access."""
        return super().has_add_permission(request) and not user_of(request).issuer

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        user = self.get_object(request, id)
        if user_of(request).issuer or (user and user.issuer):
            self.message_user(request, NO_PASSWORDS, messages.ERROR)
            return redirect("admin:accounts_user_changelist")
        if user == request.user:  # This form can also turn a password off.
            return redirect("admin:password_change")
        return super().user_change_password(request, id, form_url)


@admin.register(Team)
class TeamAdmin(AuditedAdmin):
    list_display = ["name", "quota_gpus", "priority_limit"]
    search_fields = ["name"]


class DeleteOnlyAdmin(AuditedAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(Token)
class TokenAdmin(DeleteOnlyAdmin):
    list_display = ["hint", "name", "user", "state", "expires_at", "last_used_at"]


@admin.register(FailedSignIn)
class FailedSignInAdmin(DeleteOnlyAdmin):
    """Lists wrong-password counts. Deleting one lets its user try again at once."""

    list_display = ["username", "tries", "until"]
    search_fields = ["username"]
