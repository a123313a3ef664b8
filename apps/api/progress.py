"""jobs/ID/checkpoint/ and heartbeat/. They take only a job's token, which opens no other route."""

from collections.abc import Callable
from datetime import timedelta

from django.contrib.auth.models import AnonymousUser
from rest_framework import status
from rest_framework.authentication import BaseAuthentication, get_authorization_header
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.api.operations import KnownParameters, operation
from apps.control.models import Policy
from apps.errors import Forbidden
from apps.jobs import progress
from apps.jobs.models import Attempt


class JobTokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Attempt]:
        scheme, _, token = get_authorization_header(request).decode("latin-1").partition(" ")
        if scheme.lower() == "bearer" and (attempt := progress.attempt_of_token(token.strip())):
            return AnonymousUser(), attempt
        raise AuthenticationFailed("this needs the RACKCONSOLE_JOB_TOKEN of an attempt that has not ended")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ProgressView(APIView):
    authentication_classes = [JobTokenAuthentication]
    permission_classes = [KnownParameters]

    def report(self, record: Callable[[Attempt, timedelta], None], job_id: int) -> Response:
        attempt = self.request.auth
        if not isinstance(attempt, Attempt) or attempt.job_id != job_id:
            raise Forbidden("the token is for another job")
        record(attempt, timedelta(seconds=Policy.current().stall_after_s))
        return Response(status=status.HTTP_204_NO_CONTENT)


class CheckpointView(ProgressView):
    @operation("Say that the job has saved a checkpoint", {204: None})
    def post(self, request: Request, job_id: int) -> Response:
        return self.report(progress.checkpoint, job_id)


class HeartbeatView(ProgressView):
    @operation("Say that the job is making progress", {204: None})
    def post(self, request: Request, job_id: int) -> Response:
        return self.report(progress.heartbeat, job_id)
