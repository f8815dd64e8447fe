# What services share. docker-compose.yml and the generated override extend these.
services:
  confined:
    image: fedward:${COMPOSE_PROJECT_NAME}
    pull_policy: never
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    tmpfs: ["/fedward/tmp:mode=1777"]
    logging:
      driver: json-file
      options: {max-size: 10m, max-file: "3"}

  daemon:
    extends: confined
    restart: unless-stopped

  hospital-cpu:
    extends: daemon
    command: [start-hospital]
    environment:
      FEDWARD_AGGREGATOR: aggregator:9092
      FEDWARD_DATABASE_URL: postgresql+psycopg2:///fedward
      FEDWARD_FLOWER_HOME: /fedward/tmp/flower
      FEDWARD_IDENTITY: /fedward/identity
      FEDWARD_INBOX: /fedward/inbox
      FEDWARD_POLICY: /fedward/policy/policy.yaml
      FEDWARD_RUNTIME: ${FEDWARD_RUNTIME:-warm}
    tmpfs: ["/fedward/socket:mode=700,uid=10001"]
    healthcheck:
      test: [CMD, pg_isready, --quiet]
      interval: 10s
      start_period: 5m

  hospital-gpu:
    extends: hospital-cpu
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  # A one-shot `fedward` command that writes into the services' volumes.
  tool:
    extends: confined
    entrypoint: [tini, --, start-tool]
    user: root
    cap_add: [CHOWN, DAC_OVERRIDE, KILL, SETGID, SETPCAP, SETUID]
    environment:
      FEDWARD_HOME: /fedward/home
    tmpfs: ["/fedward/home:mode=755"]
