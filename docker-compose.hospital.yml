# One hospital, on its own machine. `make request` and `make join` set it up, and point plain
# `docker compose` commands at this file.
x-tool: &tool {file: docker/templates.yml, service: tool}

services:
  hospital:
    extends: {file: docker/templates.yml, service: "hospital-${FEDWARD_DEVICE:-cpu}"}
    environment:
      FEDWARD_AGGREGATOR: ${AGGREGATOR:-}
      FEDWARD_PLUGINS: /fedward/plugins
    # `host` is for an aggregator that is reached through a tunnel on this machine.
    network_mode: ${HOSPITAL_NETWORK:-bridge}
    volumes:
      - db:/fedward/postgres
      - identity:/fedward/identity:ro
      - inbox:/fedward/inbox
      - ./policies/${HOSPITAL}:/fedward/policy:ro
      - ./plugins:/fedward/plugins:ro

  certificates:
    extends: *tool
    profiles: [tools]
    network_mode: none
    environment:
      FEDWARD_IDENTITY: /fedward/home/identity
    volumes: ["identity:/fedward/home/identity"]

  site-loader:
    extends: *tool
    profiles: [tools]
    network_mode: none

  client:
    extends: {file: docker/templates.yml, service: confined}
    profiles: [tools]
    entrypoint: [tini, --, fedward]
    network_mode: none

volumes:
  db:
  identity:
  inbox:
    name: ${COMPOSE_PROJECT_NAME}_${HOSPITAL}-inbox
