"""For `celery --app rackconsole.worker worker` and `celery --app rackconsole.worker beat`."""

import os

import django
from celery import current_app
from django.conf import settings

from rackconsole import memory
from rackconsole.environment import CannotStart

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rackconsole.settings")
django.setup()
if not settings.CELERY_BROKER_URL:
    raise CannotStart("CELERY_BROKER_URL must be set for a worker or beat in a process of its own.")
app = current_app
# A busy worker leaves wake-ups in Redis, for one that is idle. The embedded workers would stall under this.
app.conf.worker_disable_prefetch = True
memory.tune()
