"""me/, users/, teams/ and tokens/. No route takes a password, which would outlast the caller's token."""

from datetime import UTC
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts import services, tokens
from apps.accounts.access import require, user_of
from apps.accounts.models import LARGEST_INTEGER, Role, Team, Token, TokenState, User
from apps.api.inputs import ID_IN_PATH, Input
from apps.api.paging import InventoryPages
from apps.errors import Invalid


def _limit(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(
        required=False, allow_null=True, min_value=0, max_value=LARGEST_INTEGER, help_text=help_text
    )


class UserChangeInput(Input):
    role = serializers.ChoiceField(Role.choices, required=False, help_text="A new user is a viewer.")
    teams = serializers.ListField(child=serializers.CharField(max_length=100), required=False, max_length=500)
    is_active = serializers.BooleanField(required=False, help_text="False ends their sessions and tokens.")


class UserInput(UserChangeInput):
    username = serializers.CharField(max_length=150)


class TeamChangeInput(Input):
    quota_gpus = _limit("The most GPUs that its jobs may hold at once. Null for no limit.")
    priority_limit = _limit("The highest priority that submitters may give its jobs. Null for no limit.")


class TeamInput(TeamChangeInput):
    name = serializers.CharField(max_length=100)


class TokenInput(Input):
    name = serializers.CharField(default="", allow_blank=True, max_length=100, help_text="What it is for.")
    expires_at = serializers.DateTimeField(
        default=None, allow_null=True, default_timezone=UTC, help_text="No later than the caller's own token."
    )
    user = serializers.CharField(required=False, max_length=150, help_text="Admins may name someone else.")


class UserSerializer(serializers.ModelSerializer[User]):
    teams: Any = serializers.SlugRelatedField(slug_field="name", many=True, read_only=True)

    class Meta:
        model = User
        fields = ["username", "role", "teams", "is_active", "last_login"]


class TeamSerializer(serializers.ModelSerializer[Team]):
    class Meta:
        model = Team
        fields = ["name", "quota_gpus", "priority_limit"]


class TokenSerializer(serializers.ModelSerializer[Token]):
    user = serializers.CharField(source="user.username")
    state = serializers.ChoiceField(TokenState.choices)

    class Meta:
        model = Token
        fields = [
            "id",
            "user",
            "name",
            "hint",
            "state",
            "created_at",
            "expires_at",
            "revoked_at",
            "last_used_at",
        ]


class NewTokenSerializer(TokenSerializer):
    token = serializers.SerializerMethodField(help_text="The secret. It is never shown again.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]

    def get_token(self, _: Token) -> str:
        return str(self.context["secret"])


class MeView(APIView):
    @extend_schema(summary="Who the caller is", responses=UserSerializer)
    def get(self, request: Request) -> Response:
        return Response(UserSerializer(user_of(request)).data)


@extend_schema_view(list=extend_schema(summary="List users"), retrieve=extend_schema(summary="Get a user"))
class UserViewSet(viewsets.ReadOnlyModelViewSet[User]):
    queryset = User.objects.prefetch_related("teams")
    serializer_class = UserSerializer
    pagination_class = InventoryPages
    lookup_field = "username"
    lookup_value_regex = "[-\\w.@+]+"
    read_role = write_role = Role.ADMIN

    @extend_schema(summary="Add a user", request=UserInput, responses={201: UserSerializer})
    def create(self, request: Request) -> Response:
        user = services.save_user(User(), user_of(request), **UserInput.read(request.data))
        return Response(UserSerializer(user).data, status.HTTP_201_CREATED)

    @extend_schema(summary="Change a user", request=UserChangeInput)
    def partial_update(self, request: Request, username: str) -> Response:
        user = services.save_user(self.get_object(), user_of(request), **UserChangeInput.read(request.data))
        return Response(UserSerializer(user).data)


@extend_schema_view(list=extend_schema(summary="List teams"), retrieve=extend_schema(summary="Get a team"))
class TeamViewSet(viewsets.ReadOnlyModelViewSet[Team]):
    queryset = Team.objects.all()
    serializer_class = TeamSerializer
    pagination_class = InventoryPages
    lookup_field = "name"
    lookup_value_regex = "[^\\x00]+"
    write_role = Role.ADMIN

    @extend_schema(summary="Add a team", request=TeamInput, responses={201: TeamSerializer})
    def create(self, request: Request) -> Response:
        team = services.save_team(Team(), user_of(request), **TeamInput.read(request.data))
        return Response(TeamSerializer(team).data, status.HTTP_201_CREATED)

    @extend_schema(summary="Change a team's limits", request=TeamChangeInput)
    def partial_update(self, request: Request, name: str) -> Response:
        team = services.save_team(self.get_object(), user_of(request), **TeamChangeInput.read(request.data))
        return Response(TeamSerializer(team).data)


@extend_schema_view(list=extend_schema(summary="List tokens"), retrieve=extend_schema(summary="Get a token"))
class TokenViewSet(viewsets.ReadOnlyModelViewSet[Token]):
    queryset = Token.objects.none()  # Tells the schema the model.
    serializer_class = TokenSerializer
    lookup_value_regex = ID_IN_PATH
    write_role = Role.VIEWER

    def get_queryset(self) -> QuerySet[Token]:
        return tokens.visible_to(user_of(self.request))

    @extend_schema(summary="Make a token", request=TokenInput, responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        actor, given = user_of(request), TokenInput.read(request.data)
        via = request.auth if isinstance(request.auth, Token) else None
        token, secret = tokens.issue(
            _owner(given.pop("user", actor.username), actor), actor, via=via, **given
        )
        shown = NewTokenSerializer(token, context={"secret": secret}).data
        return Response(shown, status.HTTP_201_CREATED, headers={"Cache-Control": "no-store"})

    @extend_schema(summary="Revoke a token")
    def destroy(self, request: Request, pk: str) -> Response:
        tokens.revoke(self.get_object(), user_of(request))
        return Response(status=status.HTTP_204_NO_CONTENT)


def _owner(username: str, actor: User) -> User:
    if username == actor.username:
        return actor
    require(actor, Role.ADMIN)  # First, so that the answer does not tell others who exists.
    if user := User.objects.filter(username=username).first():
        return user
    raise Invalid("user", f"there is no user {username!r}")
