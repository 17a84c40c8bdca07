# Servers for Cortex, all on loopback. docs/operations.md says how to point a daemon at them.
#   docker compose up -d                    Postgres, Redis and Ollama
#   docker compose --profile daemon up -d   the daemon too
name: cortex

services:
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: cortex
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-cortex}
      POSTGRES_DB: cortex
    ports: ["127.0.0.1:5433:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the image's first-run server listens on the socket alone.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=cortex"]
      interval: 2s
      retries: 60

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    command: ["redis-server", "--save", ""]
    ports: ["127.0.0.1:6380:6379"]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 2s
      retries: 30

  ollama:
    image: ollama/ollama:0.24.0
    restart: unless-stopped
    ports: ["127.0.0.1:11434:11434"]
    volumes: ["ollama:/root/.ollama"]
    healthcheck:
      test: ["CMD", "ollama", "list"]
      interval: 2s
      retries: 30

  ollama-model:
    image: ollama/ollama:0.24.0
    restart: on-failure:5
    command: ["pull", "${CORTEX_EMBED_MODEL:-nomic-embed-text}"]
    environment:
      OLLAMA_HOST: ollama:11434
    depends_on:
      ollama: { condition: service_healthy }

  daemon:
    profiles: [daemon]
    build: .
    restart: unless-stopped
    environment:
      CORTEX_DSN: postgresql://cortex:${POSTGRES_PASSWORD:-cortex}@postgres/cortex
      CORTEX_REDIS: redis://redis:6379
      CORTEX_OLLAMA: http://ollama:11434
      # Passed on from your shell when set there.
      CORTEX_TOKEN:
      CORTEX_EMBED_MODEL:
      CORTEX_ALLOWED_HOSTS:
    ports: ["127.0.0.1:8742:8742"]
    volumes: ["daemon:/data"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }
      ollama: { condition: service_started }

volumes:
  postgres:
  ollama:
  daemon:
