from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from apps.simulator.comparison import POLICIES, play
from apps.simulator.generate import Kind, generate
from apps.simulator.report import as_html
from tests.servers import CHROMIUM_FLAGS, require

MARKUP = "</title><b>$name</b> & co"


@pytest.mark.slow
def test_the_report_draws_its_charts_with_no_network_and_shows_names_as_text(tmp_path):
    scenario = replace(generate(Kind.MIXED, racks=2, days=2), name=MARKUP)
    results = [play(scenario, policy) for policy in POLICIES]
    report = tmp_path / "report.html"
    report.write_text(as_html(scenario, results, notes=[MARKUP]), encoding="utf-8")
    requests, errors = [], []

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium"), args=CHROMIUM_FLAGS).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(report.as_uri())

        expect(page.locator("h1")).to_have_text(f"{MARKUP} Simulated")
        expect(page.locator("li").last).to_have_text(MARKUP)
        expect(page.locator("#waits .legendtext")).to_have_text(list(POLICIES))
        expect(page.locator("#goodput .legendtext")).to_have_text([*POLICIES, "healthy"])
    assert (requests, errors) == ([report.as_uri()], [])
