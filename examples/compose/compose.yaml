# A database and two agents. The first to start serves, and the other is its standby.
x-agent: &agent
  build:
    context: ../..
    dockerfile: examples/compose/Dockerfile
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgresql://symbiote:${POSTGRES_PASSWORD:?Set it in .env}@database/symbiote
    SYMBIOTE_TOKEN: ${SYMBIOTE_TOKEN:?Set it in .env}
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: symbiote
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U symbiote
      interval: 2s
      retries: 30

  first:
    <<: *agent
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - first:/home/symbiote

  second:
    <<: *agent
    ports:
      - 127.0.0.1:3001:3000
    volumes:
      - second:/home/symbiote

volumes:
  database:
  first:
  second:
