# yaml-language-server: $schema=../docs/scenario.schema.json
# Which change helps? Put your own start command and table in, then:
#   DATABASE_URL=… chokepoint experiment examples/experiment.yaml --allow-changes
database: ${DATABASE_URL}
service:
  command: node app.js # started with PORT and DATABASE_URL
  env: {POOL: 5}
  ready: /health
tap: {delay: 1ms}
requests:
  - name: create
    method: POST
    path: /orders
    body: {sku: "SKU-{{int 1 500}}", quantity: 1}
load: {users: 16, duration: 5s, warmup: 1s}
reset: psql "$DATABASE_URL" -c "TRUNCATE orders"
repeats: 5
variants:
  - {name: two replicas, replicas: 2}
  - {name: pool, env: {POOL: [10, 20]}}
  - {name: async commit, postgres: {synchronous_commit: "off"}}
  - {name: half-empty pages, storage: {orders: {fillfactor: 50}}}
  - {name: pooler, pgbouncer: {mode: transaction}}
  - {name: nearer database, tap: {delay: 0s}}
