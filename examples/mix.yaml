# yaml-language-server: $schema=../docs/scenario.schema.json
# A weighted mix with varied keys, and thresholds for CI.
#   TARGET=http://localhost:8080 chokepoint run examples/mix.yaml --db "$DATABASE_URL"
target: ${TARGET}
data: {file: customers.csv, order: random}
requests:
  - name: list
    path: /tenants/{{tenant}}/orders?page={{int 1 20}}
    weight: 4
  - name: create
    method: POST
    path: /tenants/{{tenant}}/orders
    headers:
      Idempotency-Key: "{{uuid}}"
    body_file: order.json
    expect: {status: 201}
load: {users: [1, 4, 16], duration: 10s, warmup: 2s}
thresholds:
  - p95 < 500ms
  - p99{create} < 1s
  - throughput > 100
  - failed < 1%
