from django.urls import path, re_path
from rest_framework.routers import SimpleRouter

from apps.api import (
    accounts,
    audit,
    cluster,
    errors,
    fleet,
    health,
    holds,
    incidents,
    jobs,
    nodes,
    plans,
    policy,
    profiles,
    progress,
    racks,
    reference,
    replays,
    reports,
    webhooks,
)

app_name = "api"


class Router(SimpleRouter):
    # A name may have slashes, so `NAME/fail/` must be tried before `NAME/`.
    routes = SimpleRouter.routes[::-1]


router = Router()
router.register("racks", racks.RackViewSet, "rack")
router.register("nodes", nodes.NodeViewSet, "node")
router.register("holds", holds.HoldViewSet, "hold")
router.register("audit", audit.EventViewSet, "audit")
router.register("jobs", jobs.JobViewSet, "job")
router.register("profiles", profiles.ProfileViewSet, "profile")
router.register("defrag-plans", plans.PlanViewSet, "plan")
router.register("replays", replays.ReplayViewSet, "replay")
router.register("incidents", incidents.IncidentViewSet, "incident")
router.register("health/signals", health.SignalViewSet, "signal")
router.register("health/xids", health.XidViewSet, "xid")
router.register("users", accounts.UserViewSet, "user")
router.register("teams", accounts.TeamViewSet, "team")
router.register("tokens", accounts.TokenViewSet, "token")
router.register("webhooks", webhooks.WebhookViewSet, "webhook")

urlpatterns = [
    path("fleet/", fleet.FleetView.as_view(), name="fleet"),
    path("fleet/advice/", fleet.AdviceView.as_view(), name="advice"),
    path("fleet/aliases/", fleet.AliasesView.as_view(), name="aliases"),
    path("fleet/attention/", fleet.AttentionView.as_view(), name="attention"),
    path("fleet/potential/", fleet.PotentialView.as_view(), name="potential"),
    path("fleet/import/", fleet.ImportView.as_view(), name="import"),
    path("jobs/<int:job_id>/checkpoint/", progress.CheckpointView.as_view(), name="checkpoint"),
    path("jobs/<int:job_id>/heartbeat/", progress.HeartbeatView.as_view(), name="heartbeat"),
    path("cluster/", cluster.ClusterView.as_view(), name="cluster"),
    path("cluster/jobs/", cluster.OtherJobsView.as_view(), name="other-jobs"),
    path("policy/", policy.PolicyView.as_view(), name="policy"),
    path("health/alertmanager/", health.AlertmanagerView.as_view(), name="alertmanager"),
    path("health/events/", health.EventsView.as_view(), name="events"),
    path("health/brake/", health.BrakeView.as_view(), name="brake"),
    path("health/brake/reset/", health.BrakeResetView.as_view(), name="brake-reset"),
    path("reports/", reports.ReportView.as_view(), name="report"),
    path("reports/trend/", reports.TrendView.as_view(), name="trend"),
    path("reports/tables/<slug:table>/", reports.TableView.as_view(), name="report-table"),
    path("me/", accounts.MeView.as_view(), name="me"),
    path("loops/", cluster.LoopsView.as_view(), name="loops"),
    path("schema/", reference.schema, name="schema"),
    path("docs/", reference.docs, name="docs"),
    *router.urls,
    re_path("", errors.NoSuchRoute.as_view()),
]
