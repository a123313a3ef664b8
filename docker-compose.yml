# The console on PostgreSQL and Redis. docs/deployment.md says how to start it.
name: rackconsole

x-console: &console
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  logging: &rotated {driver: local}
  env_file:
    - {path: .env, required: false} # Any other setting.
  environment:
    DATABASE_URL: postgresql://rackconsole@postgres/rackconsole
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password and put it in .env}
    CELERY_BROKER_URL: redis://redis:6379/0
    RACKCONSOLE_URL: ${RACKCONSOLE_URL:-http://web:8000}
    RACKCONSOLE_LOCAL_COMMANDS: ${RACKCONSOLE_LOCAL_COMMANDS:-0}
    RACKCONSOLE_PROMETHEUS_URL: ${RACKCONSOLE_PROMETHEUS_URL:-}
    RACKCONSOLE_ALIVE_FILE: /tmp/alive
  volumes:
    # The generated secret key, and the logs of local ranks: one container writes them and another reads them.
    - data:/data
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-celery: &celery
  <<: *console
  # Within the last minute, a worker has finished a task or beat has sent one.
  healthcheck:
    test: find "$$RACKCONSOLE_ALIVE_FILE" -newermt "1 minute ago" | grep -q .
    interval: 10s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    logging: *rotated
    environment:
      POSTGRES_USER: rackconsole
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rackconsole]
      interval: 5s
      start_period: 30s

  # Carries only wake-ups, which beat repeats, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    logging: *rotated
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    <<: *console
    restart: "no"
    command: rackconsole manage migrate --no-input
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *console
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8000/readyz")
      interval: 10s
      start_period: 30s

  decisions:
    <<: *celery
    command: celery --quiet --app rackconsole.worker worker --pool solo --queues decisions

  # Local ranks are processes in this container: run exactly one, and expect them to end when it does.
  backend:
    <<: *celery
    command: celery --quiet --app rackconsole.worker worker --pool solo --queues backend

  slow:
    <<: *celery
    command: celery --quiet --app rackconsole.worker worker --pool solo --queues slow

  beat:
    <<: *celery
    command: celery --quiet --app rackconsole.worker beat

volumes:
  data:
  postgres:
