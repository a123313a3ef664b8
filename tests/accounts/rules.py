"""Who may use each route. A route goes by its name, or by its path if it has none."""

ADMINS = {"admin"}
OPERATORS = ADMINS | {"operator"}
REPORTERS = OPERATORS | {"reporter"}
JOBS_SUBMITTERS = OPERATORS | {"submitter"}
JOBS_TEAM = JOBS_SUBMITTERS | {"viewer"}
SUBMITTERS = JOBS_SUBMITTERS | {"submitter of another team"}
VIEWERS = SUBMITTERS | JOBS_TEAM
THE_JOB = {"the job's token"}
ANYONE = VIEWERS | REPORTERS | THE_JOB | {"nobody"}

# Who may read, who may write, and the routes.
TABLE = [
    (ANYONE, ANYONE, "console:login admin:login api:schema api:docs"),
    (ANYONE, ANYONE, "console:sign-on console:sign-on-callback"),
    (VIEWERS, VIEWERS, "admin:logout"),
    (VIEWERS, ADMINS, "/metrics"),
    (ADMINS, ADMINS, "admin:*"),
    # The REST API. The first is its answer to a route that does not exist.
    (VIEWERS | REPORTERS, VIEWERS | REPORTERS, "/api/v1/"),
    (VIEWERS, ADMINS, "api:me api:fleet api:advice api:import api:cluster api:other-jobs api:policy"),
    (VIEWERS, ADMINS, "api:brake api:brake-reset api:xid-list api:xid-detail api:signal-list"),
    (VIEWERS, ADMINS, "api:team-list api:team-detail"),
    (VIEWERS, OPERATORS, "api:incident-list api:incident-detail"),
    (VIEWERS, OPERATORS, "api:rack-list api:rack-detail api:node-list api:node-detail"),
    (VIEWERS, OPERATORS, "api:rack-drain api:rack-fail api:rack-hold api:rack-release api:rack-repair"),
    (VIEWERS, OPERATORS, "api:node-drain api:node-fail api:node-hold api:node-release api:node-repair"),
    (VIEWERS, OPERATORS, "api:node-fail-preview api:rack-fail-preview"),
    (VIEWERS, OPERATORS, "api:plan-list api:plan-detail api:plan-apply api:plan-abort"),
    (VIEWERS, OPERATORS, "api:rack-history api:rack-spares api:node-gpus api:node-history api:node-launches"),
    (VIEWERS, OPERATORS, "api:incident-note api:incident-ticket api:rack-alias"),
    (OPERATORS, OPERATORS, "console:incident-note"),
    (VIEWERS, OPERATORS, "api:hold-list api:hold-detail api:hold-release"),
    (VIEWERS, OPERATORS, "api:plan-affected api:plan-racks api:plan-record"),
    (VIEWERS, ADMINS, "api:attention api:potential api:report api:trend api:report-table api:aliases"),
    (VIEWERS, OPERATORS, "api:replay-list api:replay-detail api:replay-report"),
    (OPERATORS, ADMINS, "api:loops api:audit-list"),
    (VIEWERS, REPORTERS, "api:alertmanager api:events"),
    (VIEWERS, SUBMITTERS, "api:job-list api:job-history api:job-timeline"),
    (VIEWERS, JOBS_SUBMITTERS, "api:job-detail api:job-cancel api:job-resubmit"),
    (JOBS_TEAM, SUBMITTERS, "api:job-logs api:job-download api:job-failure"),
    (THE_JOB, THE_JOB, "api:checkpoint api:heartbeat"),
    (VIEWERS, VIEWERS, "api:token-list api:token-detail"),
    (OPERATORS, ADMINS, "api:profile-list api:profile-detail"),
    (ADMINS, ADMINS, "api:user-list api:user-detail api:webhook-list api:webhook-detail"),
    (ADMINS, ADMINS, "api:webhook-deliveries api:webhook-test api:webhook-resend api:webhook-dismiss"),
    # The console. A page with no form takes a POST for a GET.
    (VIEWERS, VIEWERS, "console:logout console:account console:revoke"),
    (VIEWERS, VIEWERS, "console:fleet console:potential console:rack console:node console:jobs console:job"),
    (VIEWERS, VIEWERS, "console:calendar"),
    (VIEWERS, VIEWERS, "console:plan console:planning console:incidents console:incident"),
    (VIEWERS, VIEWERS, "console:reports console:report-csv"),
    (VIEWERS, OPERATORS, "console:plans console:replays"),
    (VIEWERS, VIEWERS, "console:replay console:replay-report"),
    (SUBMITTERS, SUBMITTERS, "console:submit"),
    (JOBS_TEAM, JOBS_TEAM, "console:job_log"),
    (JOBS_SUBMITTERS, JOBS_SUBMITTERS, "console:change_job console:cancel console:resubmit"),
    (OPERATORS, OPERATORS, "console:rack-action console:node-action console:rack-drain console:node-drain"),
    (OPERATORS, OPERATORS, "console:rack-reserve console:node-reserve"),
    (OPERATORS, OPERATORS, "console:release console:apply console:abort console:break-node"),
    (ADMINS, ADMINS, "console:webhooks console:webhook console:webhook-test console:webhook-dismiss"),
    (ADMINS, ADMINS, "console:webhook-resend console:delivery-resend"),
    (OPERATORS, OPERATORS, "console:admin console:audit console:rack-alias"),
    (
        ADMINS,
        ADMINS,
        "console:pause console:resume console:brake console:policy console:import console:tokens",
    ),
]
RULES = {route: (readers, writers) for readers, writers, routes in TABLE for route in routes.split()}
