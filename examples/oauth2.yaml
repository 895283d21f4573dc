# yaml-language-server: $schema=../docs/scenario.schema.json
# Fixed rates behind OAuth2, with a queue's depth watched beside the database.
#   TARGET=… ISSUER=https://keycloak.example/realms/shop CLIENT_SECRET=… chokepoint run examples/oauth2.yaml
target: ${TARGET}
database: ${DATABASE_URL:-}
auth:
  oauth2:
    token_url: ${ISSUER}/protocol/openid-connect/token
    client_id: load-test
    client_secret: ${CLIENT_SECRET}
    scopes: [orders]
requests:
  - GET /orders/{{int 1 100000}}
load: {rate: [50, 100, 200], duration: 15s, timeout: 5s, connections: 100}
gauges:
  - {name: outbox, url: "${TARGET}/metrics", path: outbox_pending}
