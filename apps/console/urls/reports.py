from django.urls import path

from apps.console.pages import page
from apps.console.views import demo, reports

urlpatterns = [
    path("reports/", page(reports.reports), name="reports"),
    path("reports/<slug:table>.csv", page(reports.download), name="report-csv"),
    path("demo/break-node/", page(demo.break_node), name="break-node"),
]
