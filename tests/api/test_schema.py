import copy
import runpy
from pathlib import Path

import pytest
import yaml
from django.core.management import call_command
from playwright.sync_api import expect, sync_playwright

from apps.accounts.services import issue_token
from tests.servers import CHROMIUM_FLAGS, require

ROOT = Path(__file__).parents[2]
REGENERATE = "python manage.py spectacular --settings tests.settings --file docs/openapi.yaml"
CHECK = runpy.run_path(str(ROOT / ".ci/api_breaks.py"))
JOB = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Job"}}}}
ASKED = {"type": "object", "properties": {"nodes": {"type": "integer", "maximum": 9, "nullable": True}}}
STATE = {"in": "query", "name": "state", "schema": {"type": "string", "enum": ["queued", "failed"]}}
PLACE = {"type": "object", "properties": {"rank": {"type": "integer"}}, "required": ["rank"]}
BASELINE = {
    "paths": {
        "/jobs/": {
            "get": {"parameters": [STATE], "responses": {"200": JOB}},
            "post": {"requestBody": {"content": {"application/json": {"schema": ASKED}}}, "responses": {}},
        }
    },
    "components": {
        "schemas": {"Job": {"type": "object", "properties": {"on": {"type": "array", "items": PLACE}}}}
    },
}


def edited(edit):
    schema, *parts = copy.deepcopy([BASELINE, STATE, ASKED, PLACE])
    edit(schema["paths"]["/jobs/"], *parts)
    return schema


def test_the_committed_schema_is_the_one_served_and_has_no_warnings(client, tmp_path):
    call_command("spectacular", "--fail-on-warn", file=tmp_path / "now.yaml")
    now = (tmp_path / "now.yaml").read_bytes()
    is_current = now == (ROOT / "docs/openapi.yaml").read_bytes()
    assert is_current, f"docs/openapi.yaml is out of date; run: {REGENERATE}"
    assert client.get("/api/v1/schema/").content == now


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda route, *_: route.pop("get"), "GET /jobs/: was removed"),
        (lambda route, *_: route["get"].pop("parameters"), "query state: was removed"),
        (lambda route, *_: route["get"]["responses"].clear(), "response 200: was removed"),
        (lambda route, *_: route["post"]["requestBody"].update(required=True), "body: is now required"),
        (lambda _, state, *__: state["schema"]["enum"].pop(), "state: no longer takes failed"),
        (lambda _, state, *__: state.update(required=True), "state: is now required"),
        (lambda _, __, asked, ___: asked["properties"].clear(), "nodes: was removed"),
        (lambda _, __, asked, ___: asked.update(required=["nodes"]), "nodes: is now required"),
        (lambda _, __, asked, ___: asked["properties"]["nodes"].pop("nullable"), "nodes: has changed type"),
        (lambda _, __, asked, ___: asked["properties"]["nodes"].update(maximum=8), "a tighter maximum"),
        (lambda _, __, asked, ___: asked["properties"]["nodes"].update(enum=[1]), "only certain values"),
        (lambda *it: it[2].update(required=["x"]) or it[2]["properties"].update(x={}), "x: is now required"),
        (lambda *it: it[3]["properties"].clear(), "on [] rank: was removed"),
        (lambda *it: it[3]["required"].clear(), "rank: may now be missing"),
        (lambda *it: it[3]["properties"]["rank"].update(type="string"), "rank: has changed type"),
        (lambda *it: it[3]["properties"]["rank"].update(nullable=True), "rank: has changed type"),
    ],
)
def test_each_kind_of_break_is_named(edit, words):
    [found] = CHECK["breaks"](BASELINE, edited(edit))
    assert found.endswith(words)


def test_the_api_may_grow_but_keeps_what_every_release_promised(tmp_path, monkeypatch):
    def grow(route, state, asked, place):
        route["put"] = {"parameters": [state | {"required": True}], "responses": {}}
        state["schema"]["enum"].append("running")
        asked["properties"]["name"] = place["properties"]["node"] = {"type": "string"}
        place["required"].append("node")

    def write(folder, schema):
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, "openapi.yaml").write_text(yaml.safe_dump(schema))

    monkeypatch.chdir(tmp_path)
    write("tests/releases/format-1", BASELINE)
    write("docs", edited(grow))
    CHECK["main"]()
    write("tests/releases/format-2", edited(grow))
    write("docs", BASELINE)
    with pytest.raises(SystemExit, match="format-2: PUT /jobs/: was removed"):
        CHECK["main"]()
    write("docs", {"paths": {}})
    with pytest.raises(SystemExit, match=r"(?s)format-1: .* was removed.*format-2: "):
        CHECK["main"]()


@pytest.mark.slow
def test_the_reference_page_calls_the_api_and_loads_nothing_from_elsewhere(live_server):
    token, errors, urls = issue_token("reader", "viewer"), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: urls.append(request.url))
        response = page.goto(f"{live_server.url}/api/v1/docs/")
        assert "script-src 'self';" in response.headers["content-security-policy"]
        page.get_by_role("button", name="Authorize", exact=True).click()
        form = page.locator(".auth-container", has_text="rackconsole token USER")
        form.get_by_role("textbox").fill(token)
        form.get_by_text("Authorize", exact=True).click()
        form.get_by_role("button", name="Close").click()
        page.get_by_text("Get the fleet's usable ratio").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"usable_ratio"', timeout=30_000)
    assert errors == []
    assert all(url.startswith((live_server.url, "data:")) for url in urls)
