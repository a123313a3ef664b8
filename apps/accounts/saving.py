from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Model

from apps.errors import Conflict, Invalid


def check_and_save(row: Model, fields: list[str] | None = None) -> None:
    """Validate and save a row, or raise a refusal. With `fields`, only those columns are written."""
    try:
        row.full_clean()
        with transaction.atomic():
            row.save(update_fields=fields)
    except ValidationError as error:
        field, problems = next(iter(error.message_dict.items()))
        raise Invalid(field, problems[0]) from None
    except IntegrityError:
        raise Conflict(f"someone else has just added {row}") from None
