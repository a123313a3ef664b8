import re

from playwright.sync_api import expect

from tests.accounts.sign_on.conftest import is_in, uses_provider
from tests.console.conftest import serious_findings

pytestmark = uses_provider


def without_outside_links(request, response):
    """The provider's page names a style sheet on the internet."""
    response.data = re.sub(rb"<link[^>]*>", b"", response.data)


def test_a_person_signs_in_makes_a_token_and_is_shut_out_with_their_group(
    page, provider, live_server, settings, errors
):
    settings.CONSOLE_URL = live_server.url
    provider.tamper = without_outside_links

    def authorize():
        page.get_by_placeholder("sub").fill("u-17")
        page.get_by_role("button", name="Authorize").click()

    provider.knows("u-17", "ml", preferred_username="ada")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.goto("/account/")
    assert serious_findings(page) == []
    page.get_by_role("link", name="Continue with single sign-on").click()
    authorize()
    expect(page.get_by_text("ada, with the submitter role")).to_be_visible()
    expect(page.get_by_label("New password again")).to_have_count(0)
    page.get_by_placeholder("What it is for").fill("laptop")
    page.get_by_role("button", name="Make a token").click()
    token = page.locator("#secret").inner_text()
    assert is_in(token)

    provider.knows("u-17")
    page.get_by_role("link", name="Renew now").click()
    authorize()
    expect(page.get_by_role("alert")).to_have_text("You are in no group that may use this console.")
    assert serious_findings(page) == []
    assert not is_in(token)

    page.get_by_role("link", name="Try again").click()
    page.get_by_role("button", name="Deny").click()
    expect(page.get_by_role("alert")).to_contain_text("Your provider refused the sign-in")
    page.get_by_role("link", name="Back to the console").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    # Chromium reports the refusals, and that the provider has no icon.
    errors[:] = [error for error in errors if "status of 403" not in error and "status of 404" not in error]
