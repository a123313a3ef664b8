"""Makes a submit safe to send again."""

import hashlib
import json
from collections.abc import Callable

from django.db import IntegrityError, transaction

from apps.accounts.models import User
from apps.errors import Conflict
from apps.jobs.models import Job, SubmitKey


def submit_once(submit: Callable[[], Job], user: User, key: str, request: object) -> tuple[Job, bool]:
    """Submit unless the key was used. Returns the job, and whether an earlier call made it.

    `request` holds JSON values. Of two calls at once, a constraint rolls back the later, job and all.
    """
    digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
    used = SubmitKey.objects.filter(user=user, key=key).select_related("job")
    if (earlier := used.first()) is None:
        try:
            with transaction.atomic():
                return SubmitKey.objects.create(user=user, key=key, digest=digest, job=submit()).job, False
        except IntegrityError:
            if (earlier := used.first()) is None:
                raise
    if earlier.digest != digest:
        raise Conflict(f"this Idempotency-Key made job {earlier.job_id}, from a different request")
    return earlier.job, True
