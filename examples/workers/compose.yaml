# Redis for `--queue`. Whoever can log in to it can run code on every worker, so it listens on loopback only.
#
#   export REDIS_PASSWORD=$(openssl rand -hex 24)
#   docker compose -f examples/workers/compose.yaml up --detach --wait
#
# Its address is then redis://:$REDIS_PASSWORD@127.0.0.1:6379. A worker on another machine reaches it at the same
# address through `ssh -N -L 6379:127.0.0.1:6379 THIS_MACHINE`, or by rediss:// through a TLS proxy in front of it.
name: harness-lab-queue

services:
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD, such as to the output of openssl rand -hex 24}
    # The settings go in by stdin, where `ps` cannot show them. As a hash, the password needs no quoting.
    command:
      - sh
      - -ec
      - |
        hash=$$(printf %s "$$REDISCLI_AUTH" | sha256sum | cut -c 1-64)
        exec redis-server - <<END
        user default on #$$hash ~* &* +@all
        appendonly yes
        appendfsync everysec
        save ""
        maxmemory-policy noeviction
        END
    volumes:
      - data:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s

volumes:
  data:
