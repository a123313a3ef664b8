from datetime import date
from zoneinfo import ZoneInfo

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.console.calendar import FIRST_DAY, LAST_DAY, SPANS, calendar
from apps.console.forms import number_in_query, text_in_query, zone_named
from apps.errors import Invalid

USUAL_SPAN = 14


def by_rack(request: HttpRequest) -> HttpResponse:
    span = number_in_query(request, "days") or USUAL_SPAN
    if span not in SPANS:
        raise Invalid("days", f"must be one of {', '.join(map(str, SPANS))}")
    zone = zone_named(text_in_query(request, "zone")) or ZoneInfo("UTC")  # The page says which it is.
    context = {"calendar": calendar(_first_day(request), span, zone), "span": span, "spans": SPANS}
    return render(request, "console/calendar.html", context | {"zone": zone.key})


def _first_day(request: HttpRequest) -> date | None:
    try:
        day: date | None = forms.DateField(required=False).clean(text_in_query(request, "from"))
    except forms.ValidationError:
        raise Invalid("from", "must be a date such as 2030-01-31") from None
    if day and not FIRST_DAY <= day <= LAST_DAY:
        raise Invalid("from", f"must be between {FIRST_DAY} and {LAST_DAY}")
    return day
