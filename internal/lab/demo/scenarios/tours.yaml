# Every request updates its tenant's row of tenant_config, and then makes 87
# INSERTs in the same transaction. docs/lab.md says how to run this by hand.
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
load: {users: [1, 4, 16], duration: 6s, warmup: 2s}
