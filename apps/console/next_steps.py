"""Links from each item that needs attention to the page that deals with it."""

from typing import NamedTuple

from django.urls import reverse

from apps.accounts.models import Role, User
from apps.insight.attention import Item


class Link(NamedTuple):
    label: str
    url: str


def next_step(item: Item, user: User) -> Link | None:
    match item.kind:
        case "brake" if user.has_role(Role.ADMIN):
            return Link("Reset the brake", reverse("console:brake"))
        case "policy" if user.has_role(Role.ADMIN):
            return Link("Resume it", reverse("console:admin"))
        case "webhook" if user.has_role(Role.ADMIN) and item.name:
            return Link("See its deliveries", reverse("console:webhook", args=[item.name]))
        case "webhook" if user.has_role(Role.ADMIN):
            return Link("See the webhooks", reverse("console:webhooks"))
        case "hold":
            return Link("See the calendar", reverse("console:calendar"))
        case "plan":
            return Link("Watch it", reverse("console:plan", args=[item.id]))
        case "rack" | "node" | "job" if item.id is not None:
            return Link(f"Open the {item.kind}", reverse(f"console:{item.kind}", args=[item.id]))
        case "rack":
            return Link("See the racks", "?sort=-failed#racks" if item.tone == "failed" else "#racks")
        case "job":
            return Link("See the queue", reverse("console:jobs", query={"state": "queued"}))
        case "other_job" if item.id is not None:
            return Link("See the job", reverse("console:job", args=[item.id]))
        case "other_job":
            return Link("See the jobs", reverse("console:jobs", query={"troubled": 1}))
    return None
