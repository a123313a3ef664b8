"""For `celery --app rackconsole.worker worker` and `celery --app rackconsole.worker beat`."""

import os
from contextlib import suppress

import django
from celery import current_app
from django.conf import settings
from django.db import DatabaseError, connections

from rackconsole import memory, startup
from rackconsole.environment import CannotStart

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rackconsole.settings")
django.setup()
if not settings.CELERY_BROKER_URL:
    raise CannotStart("CELERY_BROKER_URL must be set for a worker or beat in a process of its own.")
with suppress(DatabaseError):  # A worker may start before its database does.
    startup.refuse_a_second_console()
connections.close_all()
app = current_app
# A busy worker leaves wake-ups in Redis, for one that is idle. The embedded workers would stall under this.
app.conf.worker_disable_prefetch = True
memory.tune()
