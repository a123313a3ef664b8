"""The top bar: the sections that this person may open, and which one they are in."""

from dataclasses import dataclass

from django.urls import reverse

from apps.accounts.models import Role, User
from apps.jobs.backend import observes_only

# The label, the least role, then the names of its routes. The first is where its link leads.
SECTIONS = [
    (
        "Fleet",
        Role.VIEWER,
        "fleet rack node rack-alias rack-action node-action rack-drain node-drain rack-reserve node-reserve",
    ),
    ("Calendar", Role.VIEWER, "calendar"),
    ("Jobs", Role.VIEWER, "jobs job cancel"),
    ("Submit", Role.SUBMITTER, "submit resubmit"),
    ("Defragment", Role.VIEWER, "plans plan"),
    ("Incidents", Role.VIEWER, "incidents incident"),
    ("Reports", Role.VIEWER, "reports"),
    ("Planning", Role.VIEWER, "planning replays replay"),
    ("Admin", Role.OPERATOR, "admin policy audit tokens webhooks webhook brake import"),
]


@dataclass(frozen=True, slots=True)
class Section:
    label: str
    url: str
    is_current: bool


def sections(user: User, route: str) -> list[Section]:
    return [
        Section(label, reverse(f"console:{routes.split()[0]}"), route in routes.split())
        for label, role, routes in SECTIONS
        if user.has_role(role) and not (label == "Submit" and observes_only())
    ]
