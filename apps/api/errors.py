"""Turns refusals into JSON: `detail` is a line for people, and `errors` has the problems by field."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from django.core.exceptions import TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from rest_framework import status
from rest_framework.exceptions import (
    NotAuthenticated,
    NotFound,
    ParseError,
    UnsupportedMediaType,
    ValidationError,
)
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import APIView, exception_handler

from apps.errors import Conflict, Forbidden, Invalid

logger = logging.getLogger(__name__)

RETRY_AFTER_S = 5


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case Invalid():
            return _by_field({error.field: error.problem})
        case ValidationError():
            return _by_field(as_serializer_error(error))
        case ParseError():
            return _by_field({"body": error.detail})
        case RecursionError():
            return _by_field({"body": "is nested too deeply"})
        case TooManyFieldsSent():
            return _by_field({"query": "has too many parameters"})
        case UnsupportedMediaType():
            return _by_field({"Content-Type": "must be application/json"}, error.status_code)
        case NotFound(detail=dict(problems)):
            return _by_field(problems, error.status_code)
        case Conflict():
            return _refusal(str(error), status.HTTP_409_CONFLICT)
        case Forbidden():
            return _refusal(str(error), status.HTTP_403_FORBIDDEN)
        case OperationalError() | InterfaceError():
            logger.error("The database did not answer: %s", error)
            refusal = _refusal("the database is unavailable; try again", status.HTTP_503_SERVICE_UNAVAILABLE)
            refusal["Retry-After"] = RETRY_AFTER_S
            return refusal
    response = exception_handler(error, context)
    if response is not None:
        response.data["errors"] = {}
    return response


def _by_field(problems: Mapping[Any, object], code: int = status.HTTP_400_BAD_REQUEST) -> Response:
    errors = {field: [_utf8_safe(line) for line in _flatten(inner)] for field, inner in problems.items()}
    detail = "; ".join(f"{field}: {lines[0]}" for field, lines in errors.items())
    return Response({"detail": detail, "errors": errors}, code)


def _refusal(detail: str, code: int) -> Response:
    return Response({"detail": _utf8_safe(detail), "errors": {}}, code)


def _utf8_safe(line: str) -> str:
    """Escape lone surrogates, which a request's JSON can carry but UTF-8 cannot."""
    return line.encode(errors="backslashreplace").decode()


def _flatten(problems: object) -> Iterator[str]:
    if isinstance(problems, dict):
        for key, inner in problems.items():
            yield from (f"{key}: {problem}" for problem in _flatten(inner))
    elif isinstance(problems, list):
        for inner in problems:
            yield from _flatten(inner)
    else:
        yield str(problems)


class NoSuchRoute(APIView):
    """Answers an unknown route in JSON, so Django does not redirect a POST that lacks its last slash."""

    schema = None

    def check_permissions(self, request: Request) -> None:
        if not request.user.is_authenticated:
            raise NotAuthenticated
        raise NotFound("there is no such route" + ("" if request.path.endswith("/") else "; routes end in /"))
