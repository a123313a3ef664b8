rule_files: [../../deploy/monitoring/console-rules.yml]

# Each alert is checked just before its time, and once it has come.
tests:
  - name: a console that goes silent is noticed beside one that does not, and until it returns
    interval: 1m
    input_series:
      - {series: 'rackconsole_up_to_date{job="a"}', values: 1 1 stale _x6 1}
      - {series: 'rackconsole_up_to_date{job="b", instance="1"}', values: 1x10}
      - {series: 'rackconsole_up_to_date{job="b", instance="2"}', values: 1 stale}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, job, loop) (ALERTS{alertstate="firing"})', eval_time: 3m}
      - {expr: *firing, eval_time: 4m, exp_samples: [{labels: '{alertname="RackconsoleDown", job="a"}', value: 1}]}
      - {expr: *firing, eval_time: 9m}

  - name: a console that was never scraped is down
    interval: 1m
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - {expr: *firing, eval_time: 2m, exp_samples: [{labels: '{alertname="RackconsoleDown"}', value: 1}]}

  - name: a console that is well raises nothing
    interval: 1m
    input_series:
      - &scraped {series: 'rackconsole_up_to_date{job="a"}', values: 1x60}
      - {series: 'rackconsole_loop_quiet{job="a", loop="sync"}', values: 0x60}
      - {series: 'rackconsole_loop_quiet{job="a", loop="prune"}', values: 0x60}
      - {series: 'rackconsole_cluster_quiet{job="a"}', values: 0x60}
      - {series: 'rackconsole_displaced{job="a"}', values: 0x60}
      - {series: 'rackconsole_brake_engaged{job="a"}', values: 0x60}
      - {series: 'rackconsole_paused{job="a"}', values: 0x60}
      - {series: 'rackconsole_failing_webhooks{job="a"}', values: 0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m}

  - name: workers that stop give one alert, however many loops and web processes there are
    interval: 1m
    input_series:
      - *scraped
      - {series: 'rackconsole_loop_quiet{job="a", loop="sync", instance="1"}', values: 1x20}
      - {series: 'rackconsole_loop_quiet{job="a", loop="sync", instance="2"}', values: 1x20}
      - {series: 'rackconsole_loop_quiet{job="a", loop="schedule", instance="1"}', values: 1x20}
      - {series: 'rackconsole_loop_quiet{job="a", loop="prune", instance="1"}', values: 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m}
      - {expr: *firing, eval_time: 1m, exp_samples: &one [{labels: '{alertname="RackconsoleSchedulerQuiet", job="a"}', value: 1}]}
      - {expr: *firing, eval_time: 20m, exp_samples: *one}

  - name: a slow loop stops
    interval: 1m
    input_series: [*scraped, {series: 'rackconsole_loop_quiet{job="a", loop="prune"}', values: 0 1x40}]
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="RackconsoleLoopQuiet", job="a", loop="prune"}', value: 1}]}

  - name: the cluster is silent
    interval: 1m
    input_series: [*scraped, {series: 'rackconsole_cluster_quiet{job="a"}', values: 0 1x40}]
    promql_expr_test:
      - {expr: *firing, eval_time: 2m}
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="RackconsoleClusterQuiet", job="a"}', value: 1}]}

  - name: another console takes over
    interval: 1m
    input_series: [*scraped, {series: 'rackconsole_displaced{job="a"}', values: 0 1x40}]
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - {expr: *firing, eval_time: 2m, exp_samples: [{labels: '{alertname="RackconsoleDisplaced", job="a"}', value: 1}]}

  - name: the brake engages
    interval: 1m
    input_series: [*scraped, {series: 'rackconsole_brake_engaged{job="a"}', values: 0 1x40}]
    promql_expr_test:
      - {expr: *firing, eval_time: 0m}
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="RackconsoleBrakeEngaged", job="a"}', value: 1}]}

  - name: a pause is forgotten
    interval: 1m
    input_series: [*scraped, {series: 'rackconsole_paused{job="a"}', values: 0 1x40}]
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}
      - {expr: *firing, eval_time: 31m, exp_samples: [{labels: '{alertname="RackconsolePaused", job="a"}', value: 1}]}

  - name: a webhook keeps failing
    interval: 1m
    input_series: [*scraped, {series: 'rackconsole_failing_webhooks{job="a"}', values: 0 1x40}]
    promql_expr_test:
      - {expr: *firing, eval_time: 15m}
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="RackconsoleWebhookFailing", job="a"}', value: 1}]}
