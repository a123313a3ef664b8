from django.conf import settings
from django.views import View
from rest_framework.authentication import BaseAuthentication, get_authorization_header
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from apps.accounts import tokens
from apps.accounts.models import Role, Token, User
from apps.api.throttles import count_wrong_token


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = get_authorization_header(request).decode("latin-1").partition(" ")
        if scheme.lower() != "bearer":
            return None
        try:
            if token := tokens.use(secret.strip()):
                return token.user, token
        except tokens.Paused:
            count_wrong_token(request)
            raise AuthenticationFailed(
                f"your sign-in has run out: sign in at {settings.CONSOLE_URL}/login/, "
                "and this token will work again"
            ) from None
        count_wrong_token(request)
        raise AuthenticationFailed(
            "the token is wrong, or has expired or been revoked: make a new one on your account page"
        )

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasRole(BasePermission):
    """Requires the view's `read_role` (by default viewer) to read, and `write_role` (admin) to write."""

    def has_permission(self, request: Request, view: View) -> bool:
        if request.method in SAFE_METHODS:
            role = getattr(view, "read_role", Role.VIEWER)
        else:
            role = getattr(view, "write_role", Role.ADMIN)
        self.message = f"this needs the {role} role"
        return isinstance(request.user, User) and request.user.has_role(role)
