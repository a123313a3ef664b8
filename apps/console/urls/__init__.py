from django.contrib.auth.views import LogoutView
from django.urls import path

from apps.console.pages import page
from apps.console.urls import account, admin, fleet, incidents, jobs, plans, reports
from apps.console.views import signing_in

app_name = "console"
urlpatterns = [
    path("login/", page(signing_in.SignInPage.as_view()), name="login"),
    path("login/sso/", page(signing_in.to_provider), name="sign-on"),
    path("login/sso/callback/", page(signing_in.from_provider), name="sign-on-callback"),
    path("logout/", page(LogoutView.as_view()), name="logout"),
    *fleet.urlpatterns,
    *jobs.urlpatterns,
    *plans.urlpatterns,
    *incidents.urlpatterns,
    *reports.urlpatterns,
    *admin.urlpatterns,
    *account.urlpatterns,
]
