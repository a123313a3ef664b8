"""Declares what each operation takes and gives, for the schema and for the check on parameters."""

from collections.abc import Callable
from typing import Any, TypeVar

from drf_spectacular.utils import extend_schema
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from apps.api.inputs import Input, refuse_unknown

Handler = TypeVar("Handler", bound=Callable[..., Any])


def operation(
    summary: str, gives: Any, *, query: type[Input] | None = None, body: Any = None, **more: Any
) -> Callable[[Handler], Handler]:
    """Declare a handler's summary, response, query and body. Its docstring becomes the description."""
    parameters = [*([query] if query else []), *more.pop("parameters", [])]
    describe = extend_schema(summary=summary, responses=gives, request=body, parameters=parameters, **more)

    def decorate(handler: Handler) -> Handler:
        vars(handler)["query_names"] = list(query().fields) if query else []
        return describe(handler)

    return decorate


class KnownParameters(BasePermission):
    """Refuses unknown query parameters, such as a misspelt `dry_run`. A permission covers every view."""

    def has_permission(self, request: Request, view: Any) -> bool:
        method = "get" if request.method == "HEAD" else str(request.method).lower()
        if request.query_params and (handler := getattr(view, method, None)):
            known = list(getattr(handler, "query_names", []))
            if getattr(view, "action", None) in ("list", *getattr(view, "paged_actions", ())):
                sources = [view.paginator, *(backend() for backend in view.filter_backends)]
                listed = (source.get_schema_operation_parameters(view) for source in sources if source)
                known += [parameter["name"] for parameters in listed for parameter in parameters]
            refuse_unknown(request.query_params, known, "parameter")
        return True


class OneFormat(DefaultContentNegotiation):
    """Each route answers in one format, whatever `Accept` says."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
