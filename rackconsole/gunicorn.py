"""For `gunicorn --config python:rackconsole.gunicorn`. Options on its command line override these."""

from rackconsole import logs

wsgi_app = "rackconsole.wsgi"
preload_app = True  # The processes share its memory, and a bad setting stops it before any starts.
workers = 2
threads = 8

access_log_format = "%(h)s %(m)s %(U)s %(s)s %(M)s ms"  # No query and no header: either may hold a secret.
logconfig_dict = logs.config()
logconfig_dict["loggers"] |= {
    name: {"level": "NOTSET", "propagate": True} for name in ("gunicorn.error", "gunicorn.access")
}
