import os


def without_console_settings():
    """This environment, less everything that could point a test at a real console or its data."""
    ours = ("RACKCONSOLE_", "CELERY_", "DATABASE_URL")
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(ours) or name.startswith("RACKCONSOLE_TEST_")
    }
