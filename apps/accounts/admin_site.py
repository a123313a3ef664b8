from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator


class Site(admin.AdminSite):
    site_header = site_title = "rackconsole"

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: Any = None) -> Any:
        """Redirect to the console's sign-in page if there is single sign-on, which only that page offers."""
        if settings.SIGN_ON and not request.user.is_authenticated:
            next_url = request.GET.get("next") or reverse("admin:index")
            return redirect(reverse("console:login", query={"next": next_url}))
        return super().login(request, extra_context)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        """Redirect to the console's password form, as Django's own would write no audit event."""
        return redirect("console:account")


class Config(AdminConfig):
    default_site = "apps.accounts.admin_site.Site"
