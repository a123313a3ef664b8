from django.urls import path

from apps.console.pages import page
from apps.console.views import account

urlpatterns = [
    path("account/", page(account.account), name="account"),
    path("account/tokens/<int:token_id>/revoke/", page(account.revoke), name="revoke"),
    path("manage/tokens/", page(account.everyones_tokens), name="tokens"),
]
