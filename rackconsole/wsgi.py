"""For `gunicorn rackconsole.wsgi`."""

import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from apps import clock
from rackconsole import memory

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rackconsole.settings")
application = get_wsgi_application()
get_resolver().check()  # Imports every view now, and not in the first request.
clock.watch()
memory.tune()
