from django.urls import path

from apps.console.pages import page
from apps.console.views import planning, plans, replays

urlpatterns = [
    path("plans/", page(plans.plan_list), name="plans"),
    path("plans/<int:plan_id>/", page(plans.plan_page), name="plan"),
    path("plans/<int:plan_id>/apply/", page(plans.apply), name="apply"),
    path("plans/<int:plan_id>/abort/", page(plans.abort), name="abort"),
    path("planning/", page(planning.planning_page), name="planning"),
    path("planning/replays/", page(replays.replay_list), name="replays"),
    path("planning/replays/<int:replay_id>/", page(replays.replay_page), name="replay"),
    path("planning/replays/<int:replay_id>/report/", page(replays.download), name="replay-report"),
]
