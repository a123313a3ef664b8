"""The whole console in one process: web server, Celery workers and beat."""
