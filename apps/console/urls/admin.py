"""Routes of the admin pages. They are under /manage/, since /admin/ is Django's."""

from django.urls import path

from apps.console.pages import page
from apps.console.views import admin, audit, importing, webhooks

urlpatterns = [
    path("manage/", page(admin.overview), name="admin"),
    path("manage/pause/", page(admin.pause), {"paused": True}, name="pause"),
    path("manage/resume/", page(admin.pause), {"paused": False}, name="resume"),
    path("manage/brake/", page(admin.reset_brake), name="brake"),
    path("manage/policy/", page(admin.policy_page), name="policy"),
    path("manage/audit/", page(audit.audit_log), name="audit"),
    path("manage/webhooks/", page(webhooks.webhooks), name="webhooks"),
    path("manage/webhooks/<slug:name>/", page(webhooks.webhook), name="webhook"),
    path("manage/webhooks/<slug:name>/test/", page(webhooks.send_test), name="webhook-test"),
    path("manage/webhooks/<slug:name>/resend/", page(webhooks.send_again), name="webhook-resend"),
    path(
        "manage/webhooks/<slug:name>/resend/<int:delivery_id>/",
        page(webhooks.send_again),
        name="delivery-resend",
    ),
    path("manage/webhooks/<slug:name>/dismiss/", page(webhooks.dismiss), name="webhook-dismiss"),
    path("import/", page(importing.import_page), name="import"),
]
