from django.contrib import admin
from django.urls import include, path

from apps.api import metrics

urlpatterns = [
    path("metrics", metrics.MetricsView.as_view()),
    path("admin/", admin.site.urls),
    path("api/v1/", include("apps.api.urls")),
    path("", include("apps.console.urls")),
]
