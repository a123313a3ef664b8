"""The fleet page at 278 racks and 10,000 waiting jobs. Run as `python -m benchmarks.console`."""

import time
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.stack import PASSWORD, installation, p95, web
from tests.harness import Visitor
from tests.servers import CHROMIUM_FLAGS, require

REQUESTS = 100
PAGE_LOADS = 10
# Noted once what follows the last tile is on the page, and a frame has been painted.
MAP_DRAWN = """
new MutationObserver((_, observer) => {
  if (!document.querySelector(".attention")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.mapDrawnMs = performance.now())));
}).observe(document, { childList: true, subtree: true });
"""


def answers_ms(visitor: Visitor, path: str, requests: int = REQUESTS) -> list[float]:
    taken = []
    for _ in range(requests):
        began = time.perf_counter()
        visitor.get(path)
        taken.append(1000 * (time.perf_counter() - began))
    return taken


def drawings_ms(url: str) -> list[float]:
    """Time page loads from the request until the map is painted, each with an empty cache."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page()
        page.goto(url)
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_selector(".map")
        session, taken = page.context.storage_state(), []
        page.close()
        for _ in range(PAGE_LOADS):
            with browser.new_context(storage_state=session) as context:
                page = context.new_page()
                page.add_init_script(MAP_DRAWN)
                page.goto(url)
                page.wait_for_selector("#chart .bars")
                taken.append(page.evaluate("mapDrawnMs"))
        return taken


def main() -> None:
    with installation():
        from benchmarks import workload

        workload.full_fleet()
        workload.token("admin")
        with web() as url:
            visitor = Visitor(url)
            visitor.log_in("admin", PASSWORD)
            measures = {
                "the fleet page, which is also its refresh": answers_ms(visitor, "/"),
                "the map is drawn": drawings_ms(url),
                "the jobs page": answers_ms(visitor, "/jobs/", 20),
            }
        for name, taken in measures.items():
            print(f"{name}: median {median(taken):.0f} ms, p95 {p95(taken):.0f} ms")


if __name__ == "__main__":
    main()
