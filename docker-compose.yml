services:
  teamrecall:
    build: .
    # Until there is a token, the server refuses to start. Say how to make one, and wait for it.
    command:
      - sh
      - -c
      - |
        if [ ! -e /srv/memories/.teamrecall/tokens-required ]; then
          echo "Waiting for a first token. Run: docker compose exec teamrecall teamrecall-server token create YOUR_NAME"
          until [ -e /srv/memories/.teamrecall/tokens-required ]; do sleep 1; done
        fi
        exec teamrecall-server serve
    init: true
    restart: unless-stopped
    stop_grace_period: 40s
    ports:
      - "127.0.0.1:8000:8000" # put a TLS proxy in front; see docs/operations.md
    environment:
      TEAMRECALL_TIMEZONE: ${TEAMRECALL_TIMEZONE:-UTC}
      TEAMRECALL_WORKERS: ${TEAMRECALL_WORKERS:-1}
      TEAMRECALL_LEADS: ${TEAMRECALL_LEADS:-}
      TEAMRECALL_GIT: ${TEAMRECALL_GIT:-off}
    volumes:
      - memories:/srv/memories
      - data:/srv/data
      - models:/srv/models

volumes:
  memories:
  data:
  models:
