# Start with `make up`. It builds the image, and writes the secrets to .env and the hospitals to
# docker-compose.override.yml. After that, plain `docker compose` commands work.
x-daemon: &daemon {file: docker/templates.yml, service: daemon}
x-tool: &tool {file: docker/templates.yml, service: tool}
x-api: &api
  FEDWARD_URL: http://control:8000
  FEDWARD_TOKEN: ${FEDWARD_TOKEN:?run `make up` first}

services:
  # Only control mounts this database's socket, so it needs neither a network nor a password.
  control-db:
    extends: *daemon
    command: [start-postgres]
    stop_signal: SIGINT
    network_mode: none
    volumes:
      - control-db:/fedward/postgres
      - control-db-socket:/fedward/socket
    healthcheck:
      test: [CMD, pg_isready, --quiet]
      interval: 10s
      start_period: 2m

  control:
    extends: *daemon
    command: [python, -m, fedward_control]
    environment:
      FEDWARD_DATABASE_URL: postgresql+psycopg2:///fedward
      FEDWARD_HOST: 0.0.0.0
      FEDWARD_PORT: 8000
      FEDWARD_TOKEN: ${FEDWARD_TOKEN:?run `make up` first}
      FEDWARD_READ_TOKEN: ${FEDWARD_READ_TOKEN:?run `make up` first}
      FEDWARD_INTERNAL_TOKEN: ${FEDWARD_INTERNAL_TOKEN:?run `make up` first}
    ports: ["127.0.0.1:${FEDWARD_PORT:?run `make up` first}:8000"]
    networks: [control]
    volumes: ["control-db-socket:/fedward/socket"]
    depends_on: [control-db]
    healthcheck:
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/8000 && printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3
          && read -r _ status _ <&3 && [ "$$status" = 200 ]
      interval: 5s
      start_period: 5m

  aggregator:
    extends: *daemon
    command: [python, -m, fedward_aggregator]
    environment:
      FEDWARD_CONTROL_URL: http://control:8000
      FEDWARD_INTERNAL_TOKEN: ${FEDWARD_INTERNAL_TOKEN:?run `make up` first}
      FEDWARD_LISTEN: 0.0.0.0:9092
      FEDWARD_IDENTITY: /fedward/identity
    networks: [control, hospitals]
    volumes: ["aggregator-identity:/fedward/identity:ro"]
    depends_on: [control]
    healthcheck:
      # Is anything listening on 9092 (hex 2384)? Connecting would log a failed TLS handshake.
      test: [CMD, grep, -qsE, ":2384 0+:0000 0A", /proc/net/tcp, /proc/net/tcp6]
      interval: 5s
      start_period: 5m

  # The only holder of the authority's key.
  certificates:
    extends: *tool
    profiles: [tools]
    network_mode: none
    volumes:
      - authority:/fedward/home/authority
      - aggregator-identity:/fedward/home/identities/aggregator

  # Splits source data over the hospitals.
  loader:
    extends: *tool
    profiles: [tools]
    environment: *api
    networks: [control]
    volumes: ["cache:/fedward/home/cache"]

  # Reads a site's own data. `make hospital-load` adds that site's inbox, and no other.
  site-loader:
    extends: *tool
    profiles: [tools]
    network_mode: none

  client:
    extends: {file: docker/templates.yml, service: confined}
    profiles: [tools]
    entrypoint: [tini, --, fedward]
    environment: *api
    networks: [control]

networks:
  control:
  # Hospitals listen on nothing, so they can share a network. It has no route out.
  hospitals:
    internal: true

volumes:
  aggregator-identity:
  authority:
  cache:
  control-db:
  control-db-socket:
