"""The least that a DRF insert can be: no middleware, no authentication, and one small row."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application

settings.MIDDLEWARE, settings.ROOT_URLCONF = [], __name__
application = get_wsgi_application()

from django.urls import path  # noqa: E402
from rest_framework import generics, serializers  # noqa: E402

from apps.audit.models import Event  # noqa: E402


class Row(serializers.ModelSerializer):
    class Meta:
        model = Event
        fields = ["id", "actor", "action", "kind", "subject"]


class Insert(generics.CreateAPIView):
    authentication_classes = permission_classes = throttle_classes = ()
    serializer_class = Row


urlpatterns = [path("api/v1/rows/", Insert.as_view())]
