from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets

from apps.accounts.models import Role, Team
from apps.api.inputs import Input
from apps.api.outputs import texts
from apps.api.paging import InventoryPages
from apps.audit.changes import record_change, recording
from apps.errors import Invalid
from apps.jobs.backend import check_profile
from apps.jobs.models import Profile


class ProfileSerializer(Input, serializers.ModelSerializer[Any]):
    teams = serializers.SlugRelatedField(
        slug_field="name", queryset=Team.objects.all(), many=True, required=False
    )
    options = serializers.DictField(required=False, help_text="The backend's page in the docs lists them.")
    secrets = texts(required=False, help_text="The names of those that jobs may ask for.")

    class Meta:
        model = Profile
        fields = ["name", "is_open_to_all", "teams", "options", "secrets"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        known = self.instance or Profile()
        check_profile(attrs.get("options", known.options), attrs.get("secrets", known.secrets))
        return attrs | {"is_open_to_all": self._is_open_to_all(attrs)}

    def _is_open_to_all(self, attrs: dict[str, Any]) -> bool:
        """Go by `teams` where the caller does not say. A profile that has lost its teams stays closed."""
        said, had_teams = attrs.get("is_open_to_all"), bool(self.instance and self.instance.teams.exists())
        if said and had_teams and "teams" not in attrs:
            raise Invalid("is_open_to_all", "the profile has teams; give an empty list of teams too")
        if attrs.get("teams", had_teams):
            return False
        if said is not None:
            return bool(said)
        return self.instance is None or had_teams or self.instance.is_open_to_all


@extend_schema_view(
    list=extend_schema(summary="List profiles"),
    retrieve=extend_schema(summary="Get a profile"),
    create=extend_schema(summary="Add a profile"),
    update=extend_schema(summary="Replace a profile"),
    partial_update=extend_schema(summary="Change a profile"),
)
class ProfileViewSet(
    mixins.CreateModelMixin, mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[Profile]
):
    queryset = Profile.objects.prefetch_related("teams")
    serializer_class = ProfileSerializer
    pagination_class = InventoryPages
    ordering_fields = ["name"]
    lookup_field = "name"
    lookup_value_regex = "[-\\w]+"
    read_role = Role.OPERATOR  # Options can name volumes and accounts.
    write_role = Role.ADMIN

    @transaction.atomic
    def perform_create(self, serializer: serializers.BaseSerializer[Profile]) -> None:
        record_change(self.request.user, "profile", serializer.save(), before={})

    def perform_update(self, serializer: Any) -> None:
        with recording(self.request.user, "profile", serializer.instance):
            serializer.save()
