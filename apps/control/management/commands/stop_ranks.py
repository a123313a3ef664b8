from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.control.setting_aside import stop_ranks
from apps.errors import Conflict
from apps.words import count


class Command(BaseCommand):
    help = "Stop the ranks that were left running when a job was set aside."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job", type=int)

    def handle(self, *args: Any, **options: Any) -> str:
        try:
            return f"Stopping {count(stop_ranks(options['job'], 'command line'), 'rank')}."
        except Conflict as refusal:
            raise CommandError(refusal) from None
