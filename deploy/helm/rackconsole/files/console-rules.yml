# Prometheus alerts about the console itself, from its /metrics. They are for people, so none has the
# `rackconsole` label, which alertmanager.yml routes back to the console.
# A console is known by its `namespace` and `job`, so scraping several of its web processes gives one alert.
groups:
  - name: rackconsole-console
    rules:
      # It looks for the metrics and not at `up`, so it needs no job name and notices a target that has gone.
      - alert: RackconsoleDown
        expr: |
          (
            group by (namespace, job) (last_over_time(rackconsole_up_to_date[1d]))
            unless group by (namespace, job) (rackconsole_up_to_date)
          )
          or absent_over_time(rackconsole_up_to_date[1d])
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Prometheus gets no metrics from the console
          description: No other alert about it can fire. Check its /readyz, and the token that Prometheus uses.

      - alert: RackconsoleSchedulerQuiet
        expr: max by (namespace, job) (rackconsole_loop_quiet{loop=~"sync|triage|recover|schedule|defrag"}) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The console's scheduler is not running
          description: Jobs may not be started or recovered. Check the Celery workers, beat and the broker.

      - alert: RackconsoleLoopQuiet
        expr: |
          max by (namespace, job, loop) (rackconsole_loop_quiet{loop!~"sync|triage|recover|schedule|defrag"}) == 1
          unless on (namespace, job) rackconsole_loop_quiet{loop=~"sync|triage|recover|schedule|defrag"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The console's {{ $labels.loop }} loop is not running
          description: Check the log of the worker for the `slow` queue.

      - alert: RackconsoleClusterQuiet
        expr: max by (namespace, job) (rackconsole_cluster_quiet) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The console has no news from its cluster
          description: Its nodes count as unknown, and nothing is decided until it answers. The Fleet page says why.

      - alert: RackconsoleDisplaced
        expr: max by (namespace, job) (rackconsole_displaced) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Another console manages this console's cluster
          description: This one has stopped acting. The Fleet page says how to go on.

      - alert: RackconsoleBrakeEngaged
        expr: max by (namespace, job) (rackconsole_brake_engaged) == 1
        labels:
          severity: critical
        annotations:
          summary: The health brake is on
          description: Too many nodes alarmed at once, so none is taken out until an admin resets the brake.

      - alert: RackconsolePaused
        expr: max by (namespace, job) (rackconsole_paused) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Scheduling has been paused for 30 minutes
          description: Nothing is started, restarted or moved until an admin resumes it.

      - alert: RackconsoleWebhookFailing
        expr: max by (namespace, job) (rackconsole_failing_webhooks) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The console cannot deliver to a webhook
          description: Someone is not being told of failed jobs and incidents. See Admin, then Webhooks.
