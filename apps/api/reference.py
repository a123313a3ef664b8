"""schema/ and docs/. They say nothing about the fleet, so anyone may read them."""

from functools import cache

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiYamlRenderer

from apps import content_security

# Swagger UI's stylesheet carries its icons.
CONTENT_SECURITY_POLICY = content_security.policy("img-src 'self' data:")


@login_not_required
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    as_json = "json" in request.GET.get("format", request.headers.get("Accept", ""))
    content_type = "application/json" if as_json else "application/yaml"
    return HttpResponse(rendered(as_json=as_json), content_type=content_type, headers={"Vary": "Accept"})


@login_not_required
@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    response = render(request, "api/docs.html")
    response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
    return response


@cache
def rendered(*, as_json: bool) -> bytes:
    renderer = OpenApiJsonRenderer() if as_json else OpenApiYamlRenderer()
    return bytes(renderer.render(SchemaGenerator().get_schema(public=True), renderer_context={}))  # type: ignore[no-untyped-call]
