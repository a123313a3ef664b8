from celery import shared_task

from apps.webhooks import sending


@shared_task(name="webhooks")
def send_webhooks() -> None:
    sending.run()
