"""A finished replay as one HTML file that needs no network."""

from typing import Any

from django.http import HttpResponse
from django.template.loader import render_to_string

from apps.errors import Conflict
from apps.replays.findings import HEADINGS, table_of
from apps.replays.models import Replay
from apps.simulator.summary import report_style


def context_of(replay: Replay) -> dict[str, Any]:
    """Return what the page and the report both show."""
    rows = table_of(replay.findings) if replay.findings else []
    return {"replay": replay, "findings": replay.findings, "headings": HEADINGS, "rows": rows}


def download(replay: Replay) -> HttpResponse:
    if not replay.findings:
        raise Conflict(f"{replay} has no report: its state is {replay.state}")
    return HttpResponse(
        render_to_string("console/replay_report.html", context_of(replay) | {"style": report_style()}),
        headers={"Content-Disposition": f'attachment; filename="replay-{replay.id}.html"'},
    )
