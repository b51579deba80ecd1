# Postgres, the API and its workers. See docs/deploying.md.

x-database: &database
  SEGFILL_DATABASE_URL: postgresql://segfill@db:5432/segfill
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a secret}

x-segfill: &segfill
  build: .
  env_file: .env # Any SEGFILL_* setting, such as a source or the hosts for webhooks.
  init: true
  restart: unless-stopped
  depends_on:
    db:
      condition: service_healthy

services:
  db:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: segfill
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a secret}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, segfill]
      interval: 2s
      retries: 30

  api:
    <<: *segfill
    command: [segfill, serve, --host, 0.0.0.0, --workers, "0"]
    environment:
      <<: *database
      SEGFILL_API_KEY: ${SEGFILL_API_KEY:?set SEGFILL_API_KEY to a secret}
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *segfill
    command: [segfill, worker]
    environment: *database
    volumes:
      - compiled:/home/segfill/.cache
    healthcheck:
      disable: true # The image's check is for the API, which reports the workers' heartbeats.

volumes:
  database:
  compiled:
