import pytest
from rest_framework.test import APIClient

from apps.accounts.services import issue_token


class Api(APIClient):
    def __init__(self, username, role):
        super().__init__(headers={"Authorization": f"Bearer {issue_token(username, role)}"})
        self.default_format = "json"

    def generic(self, method, path, *args, **kwargs):
        return super().generic(method, path if path.startswith("/") else f"/api/v1/{path}", *args, **kwargs)


@pytest.fixture
def api(cluster):
    cluster.racks(18, 18, 18)
    return Api("boss", "admin")
