# PostgreSQL, two replicas and a proxy. See docs/replicas.md.
name: teamrecall-replicas

x-replica: &replica
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    database:
      condition: service_healthy
  environment:
    TEAMRECALL_DATABASE_URL: postgresql://teamrecall:${POSTGRES_PASSWORD:?set it to letters and digits}@database/teamrecall
    TEAMRECALL_TIMEZONE: ${TEAMRECALL_TIMEZONE:-UTC}
    TEAMRECALL_LEADS: ${TEAMRECALL_LEADS:-}
    TEAMRECALL_GIT: ${TEAMRECALL_GIT:-off}
    TEAMRECALL_GIT_REMOTE: ${TEAMRECALL_GIT_REMOTE:-}

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: teamrecall
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to letters and digits}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, teamrecall]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data

  one:
    <<: *replica
    volumes:
      - cache-one:/srv/data
      - models-one:/srv/models

  two:
    <<: *replica
    volumes:
      - cache-two:/srv/data
      - models-two:/srv/models

  proxy:
    image: nginx:stable
    restart: unless-stopped
    depends_on:
      one: {condition: service_healthy, restart: true}
      two: {condition: service_healthy, restart: true}
    ports:
      - "127.0.0.1:8000:8000" # add TLS before you publish it; see docs/operations.md
    volumes:
      - ./docs/examples/replicas.nginx.conf:/etc/nginx/conf.d/default.conf:ro

volumes:
  database:
  cache-one:
  cache-two:
  models-one:
  models-two:
