from html import unescape

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.test import Client
from django.utils.html import strip_tags
from playwright.sync_api import expect, sync_playwright

from apps.accounts.models import Team, User
from apps.control.services.importing import import_fleet
from tests.cluster import ACTOR
from tests.servers import CHROMIUM_FLAGS, require

PASSWORD = "a long enough password"
expect.set_options(timeout=30_000)


class Visitor(Client):
    def __init__(self, role, *, team=None):
        super().__init__()
        self.user = User.objects.create_user(f"{role}{User.objects.count()}", password=PASSWORD, role=role)
        if team:
            self.user.teams.add(Team.objects.get_or_create(name=team)[0])
        self.force_login(self.user)

    def read(self, path, **query):
        response = self.get(path, query)
        assert response.status_code == 200
        return words(response)

    def send(self, path, **data):
        return self.post(path, data, follow=True)


def words(response):
    """What a person would read on the page."""
    return " ".join(unescape(strip_tags(response.text.replace("><", "> <"))).split())


def import_racks(number):
    lines = [f"BlockName=r{n} Nodes=r{n}-n[1-18]" for n in range(number)]
    import_fleet("\n".join(lines).encode(), ACTOR)


@pytest.fixture
def admin(cluster):
    return Visitor("admin")


@pytest.fixture
def eights(cluster):
    """Twenty nodes are idle, ten in each rack."""
    cluster.racks(18, 18)
    return [cluster.submit(8, on=rack, movable=True, name=f"eight-{rack}") for rack in "AB"]


@pytest.fixture
def errors():
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(live_server, admin, errors, monkeypatch):
    """Real Chromium, signed in as an admin. Any error in its console fails the test."""
    chromium = require("chromium")
    # Playwright keeps an event loop in this thread, which Django would take for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(base_url=live_server.url, timezone_id="Asia/Tokyo", locale="en-US")
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto("/")
        page.get_by_label("Username").fill(admin.user.username)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        yield page
        browser.close()


def serious_findings(page):
    """What axe-core holds against the page, in both themes."""
    found = []
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        found += [
            (scheme, violation["id"], node["html"][:200])
            for violation in Axe().run(page).response["violations"]
            for node in violation["nodes"]
            if violation["impact"] in ("serious", "critical")
        ]
    return found
