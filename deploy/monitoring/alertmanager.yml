# Works as it is, or merge the child route and its receiver into your own configuration.
route:
  receiver: nobody
  routes:
    - matchers: ['rackconsole="true"']
      receiver: rackconsole
      continue: true
      # One group, so that a rack's alarms, or a storm, arrive together and are judged together.
      group_by: [rackconsole]
      group_wait: 1s
      group_interval: 2s
      repeat_interval: 5m

receivers:
  - name: nobody
  - name: rackconsole
    webhook_configs:
      - url: http://127.0.0.1:8000/api/v1/health/alertmanager/
        send_resolved: true
        http_config:
          authorization:
            # From `rackconsole token alertmanager --role reporter`.
            credentials_file: rackconsole.token
