"""A person's own tokens and password, and everyone's tokens for admins."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from apps.accounts import services, tokens
from apps.accounts.access import require, user_of
from apps.accounts.models import Role, Token
from apps.accounts.signing_in import remember_browser
from apps.console.forms import posted
from apps.console.forms.account import PasswordForm, TokenForm
from apps.console.pages import conflict_as_message

TOKENS_ON_A_PAGE = 50


@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    """Show the account page and take its forms. It shows a new token directly, so as never to store it."""
    user, is_password = user_of(request), "old_password" in request.POST
    password_form = PasswordForm(user, request.POST if is_password else None)
    if password_form.is_valid():
        services.change_password(user, password_form.cleaned_data["new_password1"])
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and your other browsers are signed out.")
        response: HttpResponse = redirect("console:account")
        remember_browser(response, user)
        return response
    form, secret = TokenForm(None if is_password else posted(request)), ""
    if form.is_valid():
        with form.showing_refusals():
            _, secret = tokens.issue(user, user, name=form.cleaned_data["name"], expires_at=form.expires_at())
            form = TokenForm()
    context = {
        "form": form,
        "password_form": password_form,
        "secret": secret,
        "console_url": settings.CONSOLE_URL,
        "page": _page(request, tokens.visible_to(user).filter(user=user)),
    }
    response = render(request, "console/account.html", context)
    if secret:
        response["Content-Location"] = request.path  # A reload goes there, and makes no second token.
    return response


def everyones_tokens(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    require(user, Role.ADMIN)
    return render(request, "console/tokens.html", {"page": _page(request, tokens.visible_to(user))})


def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    user = user_of(request)
    token = get_object_or_404(tokens.visible_to(user), id=token_id)
    back = "console:account" if token.user == user else "console:tokens"
    if request.method != "POST":
        return render(request, "console/revoke.html", {"token": token, "back": back})
    with conflict_as_message(request):
        tokens.revoke(token, user)
        messages.success(request, f"You revoked {token}.")
    return redirect(back)


def _page(request: HttpRequest, listed: QuerySet[Token]) -> "Page[Token]":
    return Paginator(listed, TOKENS_ON_A_PAGE).get_page(request.GET.get("page"))
