"""Each webhook's state and deliveries. Django's admin adds and edits them."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.access import require, user_of
from apps.accounts.models import Role
from apps.console.pages import conflict_as_message
from apps.webhooks import services
from apps.webhooks.models import Webhook
from apps.words import count

DELIVERIES_ON_A_PAGE = 50


def webhooks(request: HttpRequest) -> HttpResponse:
    require(user_of(request), Role.ADMIN)
    return render(request, "console/webhooks.html", {"webhooks": Webhook.objects.all()})


def webhook(request: HttpRequest, name: str) -> HttpResponse:
    found = _webhook(request, name)
    only_undelivered = "undelivered" in request.GET
    listed = found.deliveries.undelivered() if only_undelivered else found.deliveries.all()
    context = {
        "webhook": found,
        "only_undelivered": only_undelivered,
        "page": Paginator(listed.order_by("-id"), DELIVERIES_ON_A_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "console/webhook.html", context)


@require_POST
def send_test(request: HttpRequest, name: str) -> HttpResponse:
    with conflict_as_message(request):
        services.send_test(_webhook(request, name), user_of(request))
        messages.info(request, "A test is queued. Its result will show under Deliveries.")
    return redirect("console:webhook", name)


@require_POST
def send_again(request: HttpRequest, name: str, delivery_id: int | None = None) -> HttpResponse:
    with conflict_as_message(request):
        queued = services.send_again(_webhook(request, name), user_of(request), delivery_id)
        messages.info(request, f"{count(queued, 'event')} will be sent again." if queued else "Trying now.")
    return redirect("console:webhook", name)


@require_POST
def dismiss(request: HttpRequest, name: str) -> HttpResponse:
    dismissed = services.dismiss(_webhook(request, name), user_of(request))
    messages.success(request, f"You dismissed {count(dismissed, 'event')}. Each can still be sent again.")
    return redirect("console:webhook", name)


def _webhook(request: HttpRequest, name: str) -> Webhook:
    require(user_of(request), Role.ADMIN)
    return get_object_or_404(Webhook, name=name)
