# See docs/several-machines.md. Put POSTGRES_PASSWORD and SKILLCELL_MASTER_KEY in .env first.
x-skillcell: &skillcell
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    SKILLCELL_DATABASE_URL: postgres://skillcell@postgres/skillcell
    PGPASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    SKILLCELL_MASTER_KEY: ${SKILLCELL_MASTER_KEY:?make one with openssl rand -hex 32}
  volumes:
    - workspaces:/data/workspaces
  cap_drop: [ALL]
  # Docker's default profiles forbid the user namespace and mounts that the jail is made of.
  security_opt: [no-new-privileges:true, seccomp=unconfined, apparmor=unconfined]
  depends_on:
    postgres: { condition: service_healthy }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: skillcell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username skillcell
      interval: 2s
      retries: 30
  host-1:
    <<: *skillcell
    ports: ["127.0.0.1:8081:8080"]
  host-2:
    <<: *skillcell
    ports: ["127.0.0.1:8082:8080"]
  worker:
    <<: *skillcell
    command: [worker]

volumes:
  database:
  workspaces:
