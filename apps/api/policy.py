from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.access import user_of
from apps.api.inputs import Input
from apps.api.operations import operation
from apps.control.models import Policy
from apps.control.services import policy
from apps.control.services.policy_warnings import warnings_for


class PolicySerializer(Input, serializers.ModelSerializer[Any]):
    warnings = serializers.SerializerMethodField(
        help_text="By setting: what is allowed, but may not be meant."
    )

    class Meta:
        model = Policy
        exclude = ["id"]

    def get_warnings(self, current: Policy) -> dict[str, str]:
        return warnings_for(current)


class PolicyView(APIView):
    @operation("Get the scheduling settings", PolicySerializer)
    def get(self, request: Request) -> Response:
        return Response(PolicySerializer(Policy.current()).data)

    @operation("Change settings, or pause and resume", PolicySerializer, body=PolicySerializer)
    def patch(self, request: Request) -> Response:
        policy.change(user_of(request), **PolicySerializer.read(request.data))
        return self.get(request)
