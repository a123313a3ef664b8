from typing import Any

from rest_framework import serializers

from apps.api.outputs import Output, one_of, texts
from apps.control.services.previews import Preview
from apps.engine.rehearsal import Fate


def warnings(**options: Any) -> serializers.ListField:
    return texts(help_text="What is allowed, but may not be meant.", **options)


class EffectSerializer(Output):
    job = serializers.IntegerField()
    fate = one_of(Fate)
    racks = texts(help_text="Where it runs afterwards, if it moves.")
    makes_room = serializers.BooleanField(help_text="It runs elsewhere, and is stopped for a job from here.")


class PreviewSerializer(Output):
    """What the scheduler did with this change on a copy of the fleet."""

    effects = EffectSerializer(many=True)
    warnings = warnings()


def shown(preview: Preview) -> dict[str, Any]:
    return dict(PreviewSerializer(preview).data)
