"""Reading bodies and query strings."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import cache
from typing import Any

from rest_framework import serializers

from apps.fleet.aliases import rack_name_for
from apps.formats.job.spec import UNSTORABLE

LARGEST_ID = 2**63 - 1
ID_IN_PATH = "[0-9]{1,18}"
MOST_NAMED = 10


def refuse_unknown(given: Iterable[str], known: Collection[str], noun: str) -> None:
    def hint(name: str) -> str:
        close = get_close_matches(name, known, n=1)
        return f"unknown {noun}; did you mean {close[0]}?" if close else f"unknown {noun}"

    if unknown := [name[:100] for name in given if name not in known][:MOST_NAMED]:
        raise serializers.ValidationError({ascii(name)[1:-1]: [hint(name)] for name in unknown})


def is_storable(value: object) -> bool:
    """Return whether no text in a JSON value has a NUL or a lone surrogate, which PostgreSQL refuses."""
    match value:
        case str():
            return not UNSTORABLE.search(value)
        case list():
            return all(map(is_storable, value))
        case dict():
            return all(map(is_storable, [*value, *value.values()]))
    return True


@cache
def shared(serializer: type[serializers.Serializer[Any]]) -> serializers.Serializer[Any]:
    """Return one cached instance, for calls that keep no state in it. Building its fields is slow."""
    return serializer()


class Input(serializers.Serializer[Any]):
    """Refuses text that cannot be stored, and unknown fields, which would be dropped in silence."""

    @classmethod
    def read(cls, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            cls(data=data).is_valid(raise_exception=True)
        return dict(shared(cls).run_validation(data))

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            refuse_unknown(data, list(self.fields), "field")
            if bad := [name for name, value in data.items() if not is_storable(value)]:
                raise serializers.ValidationError({name: ["has a NUL or a lone surrogate"] for name in bad})
        return super().to_internal_value(data)


class Query(Input):
    """Reads its own fields from a query string and ignores the rest, which `KnownParameters` checks."""

    @classmethod
    def read(cls, data: Any) -> dict[str, Any]:
        fields = shared(cls).fields
        return super().read({name: data[name] for name in fields if data.get(name)})

    @classmethod
    def lookups(cls, data: Any) -> dict[str, Any]:
        """Return the given filters as ORM lookups, each named by its field's `source`."""
        return {lookup: value for lookup, value in cls.read(data).items() if value is not None}


class DryRunQuery(Input):
    dry_run = serializers.BooleanField(default=False, help_text="Say what would happen, and change nothing.")

    def to_internal_value(self, data: Any) -> Any:
        if data.get("dry_run") == "":  # It would otherwise count as false, and the request would act.
            raise serializers.ValidationError({"dry_run": ["needs a value, as in dry_run=1"]})
        return super().to_internal_value(data)


class ReasonInput(Input):
    reason = serializers.CharField(default="", allow_blank=True, max_length=2000)


class GpuTypeQuery(Query):
    gpu_type = serializers.CharField(default="", max_length=200, help_text="Only the racks of this GPU type.")


def name_filter(lookup: str) -> serializers.CharField:
    return serializers.CharField(required=False, source=lookup, trim_whitespace=False, help_text="Its name.")


class RackFilter(serializers.CharField):
    """Reads a rack's name or alias, and gives its name."""

    def __init__(self, help_text: str = "Its name or alias.", **options: Any) -> None:
        super().__init__(required=False, trim_whitespace=False, help_text=help_text, **options)

    def run_validation(self, *data: Any) -> Any:
        return rack_name_for(super().run_validation(*data))
