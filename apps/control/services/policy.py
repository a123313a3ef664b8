"""Changing the policy, for the console, the API and Django's admin alike."""

from django.core.exceptions import ValidationError
from django.db import transaction

from apps.accounts.access import Actor, require
from apps.accounts.models import Role
from apps.audit.services import record
from apps.control.models import Policy
from apps.errors import Invalid
from apps.loops.wakeups import LoopName, wake


@transaction.atomic
def change(actor: Actor, **settings: object) -> list[str]:
    """Change the named settings, and return the names of those whose value changed."""
    require(actor, Role.ADMIN)
    policy, _ = Policy.objects.select_for_update().get_or_create(id=1)
    before = {name: getattr(policy, name) for name in settings}
    for name, value in settings.items():
        setattr(policy, name, value)
    try:
        policy.clean_fields()
    except ValidationError as error:
        name, problems = next(iter(error.message_dict.items()))
        raise Invalid(name, problems[0]) from None
    changed = [name for name in settings if getattr(policy, name) != before[name]]
    if changed:
        policy.save()
        why = ", ".join(f"{name} from {before[name]} to {getattr(policy, name)}" for name in changed)
        pause = "paused" if policy.paused else "resumed"
        record(actor, pause if "paused" in changed else "changed", "policy", policy, why)
        wake(LoopName.RECOVER, LoopName.DEFRAG, LoopName.SCHEDULE)
    return changed
