"""What an admin does about a webhook's deliveries. The loop does the sending."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record
from apps.errors import Conflict
from apps.webhooks.models import TEST_EVENT, Delivery, Webhook
from apps.words import count


@transaction.atomic
def send_test(webhook: Webhook, actor: Actor) -> Delivery:
    """Queue a test ahead of what waits, unless one waits already. It takes the path of real events."""
    require(actor, Role.ADMIN)
    _retry_now(webhook)
    if waiting := webhook.deliveries.waiting().filter(event_id=None).first():
        return waiting
    record(actor, "tested", "webhook", webhook)
    url = f"{settings.CONSOLE_URL}/manage/webhooks/{webhook.name}/"
    body = {
        "text": f"A test of the webhook {webhook.name}\n{url}",
        "mrkdwn": False,
        "id": None,
        "event": TEST_EVENT,
        "at": timezone.now().isoformat(),
        "why": f"asked for by {actor}",
        "url": url,
    }
    return webhook.deliveries.create(event_id=None, body=body)


@transaction.atomic
def send_again(webhook: Webhook, actor: Actor, delivery_id: int | None = None) -> int:
    """Queue one ended delivery again, or else all the undelivered ones. Returns how many."""
    require(actor, Role.ADMIN)
    _retry_now(webhook)
    chosen = webhook.deliveries.undelivered()
    if delivery_id is not None:
        chosen = webhook.deliveries.filter(id=delivery_id).exclude(ended_at=None)
    queued = chosen.update(created_at=timezone.now(), ended_at=None, problem="", is_dismissed=False)
    if queued:
        record(actor, "sent_again", "webhook", webhook, count(queued, "event"))
    elif delivery_id is not None:
        raise Conflict(f"webhook {webhook} has no delivery {delivery_id} that has ended")
    return queued


@transaction.atomic
def dismiss(webhook: Webhook, actor: Actor) -> int:
    """Stop counting the undelivered events against the webhook. Returns how many there were."""
    require(actor, Role.ADMIN)
    if dismissed := webhook.deliveries.undelivered().update(is_dismissed=True):
        record(actor, "dismissed", "webhook", webhook, count(dismissed, "undelivered event"))
    if not webhook.deliveries.waiting().exists():
        Webhook.objects.filter(id=webhook.id).update(problem="")
    return dismissed


def _retry_now(webhook: Webhook) -> None:
    """End the wait after a failure. This locks the row, so that requests take turns."""
    if not Webhook.objects.filter(id=webhook.id, is_active=True).update(failures=0, retry_at=None):
        raise Conflict(f"webhook {webhook} is off, so nothing is sent to it")
