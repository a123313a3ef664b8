from datetime import UTC, datetime

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html

from apps.accounts.models import Role, User
from apps.console import bars, navigation, rack_markup, wording
from apps.console.log_markup import log_markup
from apps.fleet.aliases import aliases
from apps.insight import cluster
from apps.words import in_utc, listing

register = template.Library()
register.filter(bars.bar)
register.filter(bars.parts)
register.filter(wording.duration)
register.filter(wording.roughly)
register.filter(wording.percent)
register.filter(wording.sentence)
register.filter(listing)
register.filter(log_markup)
register.simple_tag(rack_markup.rack_blocks)
register.simple_tag(rack_markup.rack_rows)
register.simple_tag(navigation.sections)
register.simple_tag(cluster.status, name="cluster_status")


@register.simple_tag
def is_demo() -> bool:
    return bool(settings.DEMO)


@register.filter
def has_role(user: object, role: str) -> bool:
    return isinstance(user, User) and user.has_role(Role(role))


@register.simple_tag(name="rack_aliases")
def _rack_aliases() -> dict[str, str]:
    return aliases()


@register.filter
def called(rack_name: object, known: dict[str, str]) -> str:
    """Return the alias for a rack's stored name, or else the name. `known` is from `rack_aliases`."""
    return known.get(str(rack_name), str(rack_name))


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def when(moment: datetime) -> str:
    """Render a time in UTC, which the page's script then puts in the viewer's zone."""
    text = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(timespec="seconds"), text)


@register.filter
def to_the_minute(moment: datetime) -> str:
    """Render a time like `when`, but without seconds, which nobody books by."""
    text, exact = in_utc(moment), moment.isoformat(timespec="seconds")
    return format_html('<time datetime="{}" data-minute>{}</time>', exact, text)


@register.filter
def age(moment: datetime) -> str:
    text = wording.roughly((timezone.now() - moment).total_seconds())
    return format_html('<time datetime="{}" data-age>{}</time>', moment.isoformat(timespec="seconds"), text)


@register.filter
def age_at_end(moment: datetime, end: datetime | None) -> str:
    """Say how long before an end a moment was or, until there is an end, how long ago."""
    if end is None:
        return format_html("{} ago", age(moment))
    return f"{wording.duration((end - moment).total_seconds())} before its end"
