"""Turns the variables that a SkyPilot task wants kept secret into the names of a profile's secrets.

Any text here may be a secret's value in the wrong place, so no error repeats it.
"""

import re

from apps.formats.job.draft import Draft
from apps.formats.job.spec import VARIABLE_NAME
from apps.formats.job.values import Entry
from apps.words import listing

FIELDS = ("secrets", "managed_secrets")
_REFERENCE = re.compile(rf"(?:secrets:)?(?:(?:personal|workspace|global)\.)?({VARIABLE_NAME.pattern})")
_OWN_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
"""What a Kubernetes Secret can be called."""
_BY_NAME = "secrets go by name, never by value; leave the value out, and keep it in a profile's secret"


def read_secrets(entries: list[Entry], draft: Draft) -> None:
    """Ask for the secret `hf-token` where the task names the variable `HF_TOKEN`, and say so."""
    names = []
    for entry in entries:
        own_names, variables = _split(entry)
        secrets = [variable.lower().replace("_", "-") for variable in variables]
        names += [*own_names, *secrets]
        if variables:
            sources = listing([f"{key} from {name}" for key, name in zip(variables, secrets, strict=True)])
            remark = "each must be a profile's secret that holds that key. Otherwise pass --secret NAME"
            draft.note(entry, f"takes {sources}: {remark} or --ignore {entry.key}")
    if names:
        draft.set("secrets", list(dict.fromkeys(names)), entries[0])


def _split(entry: Entry) -> tuple[list[str], list[str]]:
    """Return the names that are already those of a profile's secrets, and the variables."""
    own_names, variables = [], []
    for item in _items(entry):
        is_key = isinstance(entry.value, dict)
        # On its own, a word such as hf_aBc is more likely a token than a variable's name.
        is_marked_as_variable = is_key or item.isupper() or item.startswith("secrets:")
        if entry.key == "secrets" and not is_key and _OWN_NAME.fullmatch(item):
            own_names.append(item)
        elif (reference := _REFERENCE.fullmatch(item)) and (is_marked_as_variable or entry.key != "secrets"):
            variables.append(reference[1])
        else:
            raise entry.unsupported(f"one of them is not a variable's name; {_BY_NAME}")
    return own_names, variables


def _items(entry: Entry) -> list[str]:
    if isinstance(entry.value, dict):
        if any(entry.value.values()):
            raise entry.unsupported(_BY_NAME)
        return list(entry.value)
    if isinstance(entry.value, list) and any(isinstance(item, dict) for item in entry.value):
        mounted = "a secret arrives as a variable; to have it as a file, use a profile's volumes"
        raise entry.unsupported(_BY_NAME if entry.key == "secrets" else mounted)
    return entry.texts()
