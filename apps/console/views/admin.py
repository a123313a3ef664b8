"""The switches, the loops and the policy. Operators may look; only admins change anything."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.access import require, user_of
from apps.accounts.models import FailedSignIn, Role, Team, User
from apps.audit.services import history
from apps.console.forms import ReasonForm, posted
from apps.console.forms.policy import PolicyForm
from apps.console.wording import sentence
from apps.control.models import Policy
from apps.control.services import policy
from apps.control.services.policy_warnings import warnings_about
from apps.health import brake, triage
from apps.health.models import Brake, XidRule
from apps.health.selectors import alarming
from apps.jobs.models import Job, Profile
from apps.loops.pulse import pulses
from apps.words import count, listing

CHANGES_SHOWN = 8
DUTIES = {
    "sync": "Launches and stops ranks, and reads what the backend reports.",
    "triage": "Judges health signals, and takes nodes out.",
    "recover": "Finds new nodes for jobs that lost some.",
    "schedule": "Starts queued jobs.",
    "defrag": "Carries out the moves of running plans.",
    "webhooks": "Sends job and incident events to webhooks.",
    "tell": "Words why each steered job waits, for its owner on the cluster.",
    "flag": "Flags nodes on which different jobs keep failing with no signal.",
    "suggest": "Proposes plans for jobs that wait.",
    "sample": "Records the fleet's history for reports.",
    "activity": "Reads from Prometheus what the GPUs do, and finds idle jobs.",
    "replay": "Replays past jobs and faults, to show what steering would have gained.",
    "prune": "Deletes old records.",
    "demo": "Makes up the demo's jobs and faults.",
}
RECORDS = [
    (User, "Users", "Roles, teams and passwords."),
    (Team, "Teams and quotas", "The most GPUs that each team may hold, and its highest priority."),
    (Profile, "Profiles", "How jobs run on the cluster, and for which teams."),
    (FailedSignIn, "Failed sign-ins", "Delete one to let its user try again."),
    (XidRule, "Xid table", "Which GPU errors take a node out."),
]


def overview(request: HttpRequest) -> HttpResponse:
    require(user_of(request), Role.OPERATOR)
    loops = pulses()
    quiet = [loop.name for loop in loops if loop.is_quiet]
    context = {
        "policy": Policy.current(),
        "brake": Brake.current(),
        "alarming": alarming().count(),
        "loops": [(loop, DUTIES.get(loop.name, "")) for loop in loops],
        "quiet": quiet and f"The {listing(quiet)} {'loop is' if len(quiet) == 1 else 'loops are'} quiet.",
        "records": [
            (f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist", title, purpose)
            for model, title, purpose in RECORDS
        ],
    }
    return render(request, "console/admin.html", context)


@require_POST
def pause(request: HttpRequest, paused: bool) -> HttpResponse:
    policy.change(user_of(request), paused=paused)
    messages.success(request, "Scheduling is paused." if paused else "Scheduling has resumed.")
    return redirect("console:admin")


def reset_brake(request: HttpRequest) -> HttpResponse:
    """Confirm and reset the brake. It asks again if a job that the page did not show would be affected."""
    user = user_of(request)
    require(user, Role.ADMIN)
    current = Brake.current()
    if not current.engaged:
        messages.info(request, "The health brake is off already.")
        return redirect("console:admin")
    on_them = Job.objects.filter(claims__is_next=False, claims__gpu__node__in=alarming())
    affected = list(on_them.distinct().select_related("owner", "team"))
    form = ReasonForm(posted(request))
    if form.is_valid():
        if {str(job.id) for job in affected} <= set(request.POST.get("shown", "").split()):
            brake.reset(user, form.cleaned_data["reason"])
            triage.run(Policy.current().for_health())
            messages.success(request, "The health brake is reset.")
            return redirect("console:admin")
        form.add_error(None, "More jobs are affected than when you were asked. Look again, then confirm.")
    context = {"brake": current, "nodes": list(alarming()), "affected": affected, "form": form}
    return render(request, "console/brake.html", context)


def policy_page(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    require(user, Role.ADMIN)
    current = Policy.current()
    form = PolicyForm(posted(request), current)
    if form.is_valid():
        with form.showing_refusals():
            changed = policy.change(user, **form.changes)
            news = f"Saved {count(len(changed), 'change')}." if changed else "Nothing was changed."
            messages.success(request, news)
            for warning in warnings_about(changed):
                messages.warning(request, sentence(warning))
            return redirect("console:policy")
    context = {"form": form, "events": history("policy", current)[:CHANGES_SHOWN]}
    return render(request, "console/policy.html", context)
