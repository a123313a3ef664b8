from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.access import require, user_of
from apps.accounts.models import Role
from apps.console.forms import posted
from apps.console.forms.importing import ImportForm
from apps.console.wording import sentence
from apps.control.services.importing import Changes, FleetChanged, import_fleet
from apps.errors import Conflict
from apps.jobs.backend import is_cluster
from apps.words import listing


def import_page(request: HttpRequest) -> HttpResponse:
    """Preview a fleet file on the first POST, and import it when the preview's button sends it again."""
    user = user_of(request)
    require(user, Role.ADMIN)
    if is_cluster():
        raise Conflict("this console reads its fleet from the cluster, so there is nothing to import")
    form = ImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals():
            is_preview = "apply" not in request.POST
            asked = {name: form.cleaned_data[name] for name in ("gpus_per_node", "shown")}
            try:
                changes = import_fleet(form.topology.encode(), user, dry_run=is_preview, **asked)
            except FleetChanged as refusal:
                form.add_error(None, f"{sentence(refusal)} Nothing was imported. Look again, then apply.")
                return _preview(request, form, refusal.changes)
            if is_preview:
                return _preview(request, form, changes)
            changed = f" Changed {listing(changes.racks_changed)}." if changes.racks_changed else ""
            messages.success(request, f"The fleet now has {changes}.{changed}")
            return redirect("console:fleet")
    return render(request, "console/import.html", {"form": form})


def _preview(request: HttpRequest, form: ImportForm, changes: Changes) -> HttpResponse:
    context = {"form": form, "changes": changes, "groups": _groups(changes)}
    return render(request, "console/import_preview.html", context)


def _groups(changes: Changes) -> list[tuple[str, list[str]]]:
    groups = [
        ("Racks removed", changes.racks_removed),
        ("Nodes removed", changes.nodes_removed),
        ("Nodes moved or resized", changes.nodes_changed),
        ("Changes of GPU type, spine or alias", changes.racks_changed),
        ("Racks added", changes.racks_added),
        ("Nodes added", changes.nodes_added),
    ]
    return [(title, names) for title, names in groups if names]
