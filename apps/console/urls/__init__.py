from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from apps.console.pages import page
from apps.console.urls import account, admin, fleet, incidents, jobs, plans, reports

app_name = "console"
urlpatterns = [
    path("login/", page(LoginView.as_view(template_name="console/login.html")), name="login"),
    path("logout/", page(LogoutView.as_view()), name="logout"),
    *fleet.urlpatterns,
    *jobs.urlpatterns,
    *plans.urlpatterns,
    *incidents.urlpatterns,
    *reports.urlpatterns,
    *admin.urlpatterns,
    *account.urlpatterns,
]
