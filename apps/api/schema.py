# mypy: allow-untyped-calls
"""How views become the OpenAPI schema."""

from typing import Any

from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiResponse
from rest_framework import serializers
from rest_framework.permissions import SAFE_METHODS

from apps.accounts.models import Role
from apps.api.access import HasRole
from apps.api.inputs import Input
from apps.api.outputs import Output, texts

REFUSALS = {
    "400": "The input is wrong.",
    "401": "The token is missing or wrong.",
    "403": "The caller's role or team does not allow it.",
    "404": "There is no such thing.",
    "409": "It does not suit the present state.",
    "429": "Too many requests. See `Retry-After`.",
    "503": "The database is down.",
}
BODY_REFUSALS = {"413": "The body is too large.", "415": "The body is not JSON."}
NUMBERS_IN_PATHS = ("id", "xid")

STORAGE_LIMITS = [
    ("format", "int64"),
    *(("maximum", 2**bits - 1) for bits in (15, 31, 63)),
    *(("minimum", -(2**bits)) for bits in (15, 31, 63)),
]


class ErrorSerializer(Output):
    def get_fields(self) -> dict[str, Any]:
        """Build the fields here, as declaring `errors` would hide the serializer's own attribute."""
        return {
            "detail": serializers.CharField(help_text="One line for people."),
            "errors": serializers.DictField(child=texts(), help_text="The problems, by field."),
        }


class AutoSchema(openapi.AutoSchema):
    def get_description(self) -> str:  # type: ignore[override]
        """Return the role that the operation needs, then its handler's docstring (never the view's)."""
        handler = getattr(self.view, getattr(self.view, "action", None) or self.method.lower())
        text = " ".join((handler.__doc__ or "").split())
        if not any(issubclass(permission, HasRole) for permission in self.view.permission_classes):  # type: ignore[arg-type]
            return text
        attribute, default = (
            ("read_role", Role.VIEWER) if self.method in SAFE_METHODS else ("write_role", Role.ADMIN)
        )
        return f"Needs the {getattr(self.view, attribute, default)} role. {text}".strip()

    def get_serializer_name(self, serializer: Any, direction: Any) -> str:
        return type(serializer).__name__.removesuffix("Input")

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        refusals = REFUSALS if self.method in (*SAFE_METHODS, "DELETE") else REFUSALS | BODY_REFUSALS
        return {
            code: self._get_response_for_code(OpenApiResponse(ErrorSerializer, meaning), code)
            for code, meaning in refusals.items()
        } | super()._get_response_bodies(direction)

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)
        if direction == "response":  # A model's field is always there, even if it has a default.
            optional = {
                name for name, it in serializer._declared_fields.items() if not (it.required or it.read_only)
            }
            schema["required"] = sorted(schema["properties"].keys() - optional)
        elif isinstance(serializer, Input):
            schema["additionalProperties"] = False
        return schema

    def _resolve_path_parameters(self, variables: Any) -> Any:
        number = {"schema": {"type": "integer", "minimum": 0}}
        parameters = super()._resolve_path_parameters(variables)
        return [it | number if it["name"] in NUMBERS_IN_PATHS else it for it in parameters]


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = "apps.api.access.BearerAuthentication"
    name = "token"
    description = "`rackconsole token USER` makes one."

    def get_security_definition(self, auto_schema: openapi.AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": self.description}


class JobTokenScheme(TokenScheme):
    target_class = "apps.api.progress.JobTokenAuthentication"
    name = "jobToken"
    description = "`RACKCONSOLE_JOB_TOKEN`, from a rank's environment."


def without_storage_limits(result: Any, **_: object) -> Any:
    """Strip the database's integer limits from the schema, so it is the same on SQLite and PostgreSQL."""
    if isinstance(result, list):
        return [without_storage_limits(item) for item in result]
    if not isinstance(result, dict):
        return result
    limits = STORAGE_LIMITS if result.get("type") == "integer" else []
    return {
        name: without_storage_limits(value) for name, value in result.items() if (name, value) not in limits
    }
