# What lifts the tours service's ceiling: infrastructure, or a change to its code?
# To run this by hand, see docs/lab.md, and add a `restart` command for
# PostgreSQL, which shared_buffers and wal_buffers need.
database: ${DATABASE_URL}
service:
  command: chokepoint lab serve tours
  ready: /health
  env:
    TOURS_UPDATE: first
    TOURS_POOL: "5"
    TOURS_ISSUER: ${TOURS_ISSUER}
    TOURS_BROKER: ${TOURS_BROKER}
tap: {delay: 1ms} # as if the database were on another machine
auth:
  oauth2: {token_url: "${TOURS_ISSUER}/oauth/token", client_id: lab, client_secret: lab-client}
requests:
  - {name: create tour, method: POST, path: "/tenants/{{tenant}}/tours", body_file: tour.json, expect: {status: 201}}
data: {file: one-tenant.csv}
gauges:
  - {name: queue, url: "${TOURS_MONITOR}", path: messages}
load: {users: [10], duration: 4s, warmup: 1s}
repeats: 3
variants:
  # Infrastructure
  - {name: two replicas, replicas: 2}
  - name: tuned
    env: {TOURS_POOL: "10"}
    postgres: &tuned {synchronous_commit: "off", shared_buffers: 512MB, wal_buffers: 64MB}
  - {name: "tuned, two replicas", replicas: 2, env: {TOURS_POOL: "10"}, postgres: *tuned}
  - {name: two replicas, replicas: 2, env: {TOURS_POOL: [2, 4, 8]}}
  - {name: fillfactor 50, storage: {tenant_config: {fillfactor: 50}}}
  - {name: pgbouncer, pgbouncer: {mode: transaction}}
  # Traffic
  - {name: all tenants, data: {file: all-tenants.csv}}
  # Code
  - {name: update last, env: {TOURS_UPDATE: last}}
  - {name: skip unchanged, env: {TOURS_UPDATE: changed}}
  - {name: drop the update, env: {TOURS_UPDATE: never}}
