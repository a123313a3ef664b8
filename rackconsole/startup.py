"""Load Django for a command that works on the database itself."""

import os

import django
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from rackconsole import data_folder, environment
from rackconsole.environment import CannotStart


def use_our_settings() -> None:
    # Not a default: the shell may still name another Django project's settings.
    os.environ["DJANGO_SETTINGS_MODULE"] = "rackconsole.settings"


def load_django() -> None:
    use_our_settings()
    environment.set_default("RACKCONSOLE_LOG_FORMAT", "text")  # A person started this, and will read it.
    django.setup()


def open_database() -> None:
    """Set Django up and bring the database up to date. Commands that start together take turns."""
    load_django()
    from apps.control.decider import triggers

    try:
        with data_folder.lock(settings.DATA_DIR / "migrate.lock"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, skip_checks=True)
            triggers.after_migrating()  # A restored database may need no migration, and still lack them.
    except DatabaseError as error:
        raise CannotStart(f"Cannot open the database: {error}") from None


def refuse_a_second_console() -> None:
    """Stop here if another console manages the cluster."""
    from apps.control.reconciler import in_charge

    try:
        in_charge.require_no_other()
    except in_charge.AnotherInCharge as another:
        raise CannotStart(str(another)) from None
