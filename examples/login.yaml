# yaml-language-server: $schema=../docs/scenario.schema.json
# Users who log in through a form with a CSRF token, and then browse or buy.
#   TARGET=http://localhost:8080 PASSWORD=… chokepoint run examples/login.yaml
target: ${TARGET}
data: accounts.csv
setup:
  - path: /login
    capture: {csrf: {html: "input[name=csrf]"}}
  - path: /login
    body: "email={{email}}&password=${PASSWORD}&csrf={{csrf}}"
    expect: {status: 302} # a wrong password shows the form again, with 200
    capture: {csrf: {cookie: csrftoken}} # the login replaced it
flows:
  - name: browse
    weight: 9
    requests:
      - {name: list, path: "/tenants/{{tenant}}/orders", think: 200ms}
      - {name: view, path: "/orders/{{zipf 1 10000}}"}
  - name: buy
    requests:
      - name: order
        path: /orders
        headers: {X-CSRFToken: "{{csrf}}"}
        body: {sku: "{{zipf 1 500 1.2}}"}
        capture: {id: {header: Location, pattern: '/orders/(\d+)'}}
      - {name: pay, method: PUT, path: "/orders/{{id}}/payment", headers: {X-CSRFToken: "{{csrf}}"}}
load: {users: [1, 4], duration: 20s}
