# yaml-language-server: $schema=../docs/scenario.schema.json
# A user's journey: each request uses what the one before it returned.
#   TARGET=http://localhost:8080 TOKEN=… chokepoint run examples/flow.yaml
target: ${TARGET}
auth: {bearer: "${TOKEN}"}
data: {file: products.jsonl, order: sequential}
flow:
  - name: order
    method: POST
    path: /orders
    body:
      sku: "{{sku}}"
      quantity: {{quantity}} # without quotes, so a number
    expect: {status: 201}
    capture:
      id: {json: order.id}
      link: {header: Location}
    think: 100ms
  - name: pay
    method: PUT
    path: /orders/{{id}}/payment
    body: {order: "{{link}}", method: invoice}
  - name: view
    path: /orders/{{id}}
    expect: {status: 200, body: paid}
load: {users: [1, 8, 32], duration: 20s}
