from django.urls import path

from apps.console.pages import page
from apps.console.views import incidents

urlpatterns = [
    path("incidents/", page(incidents.incident_list), name="incidents"),
    path("incidents/<int:incident_id>/", page(incidents.incident_page), name="incident"),
    path("incidents/<int:incident_id>/note/", page(incidents.add_note), name="incident-note"),
]
