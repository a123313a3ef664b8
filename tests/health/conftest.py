import pytest
from django.utils import timezone

from apps.fleet.models import Node
from tests.api.conftest import Api


class Monitor(Api):
    def event(self, node, **fields):
        response = self.post("health/events/", {"node": node, **fields})
        assert response.status_code == 200, response.data
        return response.data

    def alerts(self, *alerts):
        response = self.post("health/alertmanager/", {"version": "4", "alerts": alerts})
        assert response.status_code == 200, response.data
        return response.data

    def log(self, node, text):
        return self.post(f"health/events/?node={node}", text, content_type="text/plain")

    @property
    def incidents(self):
        return self.get("incidents/").data["results"]

    @property
    def braking(self):
        return self.get("health/brake/").data["engaged"]


@pytest.fixture
def api(cluster):
    cluster.racks(18, 18, 18)
    return Monitor("boss", "admin")


def alert(status="firing", **labels):
    return {"status": status, "labels": labels, "startsAt": timezone.now().isoformat()}


def resolved(firing):
    return {**firing, "status": "resolved"}


def nodes(health):
    return list(Node.objects.filter(health=health).values_list("name", flat=True))
