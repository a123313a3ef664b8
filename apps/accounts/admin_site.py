from typing import Any

from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest
from django.shortcuts import redirect


class Site(admin.AdminSite):
    site_header = site_title = "rackconsole"

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        """Redirect to the console's password form, as Django's own would write no audit event."""
        return redirect("console:account")


class Config(AdminConfig):
    default_site = "apps.accounts.admin_site.Site"
