# Every download looks its file up in PostgreSQL, under a global lock and on a
# new connection. docs/lab.md says how to run this by hand.
database: ${DATABASE_URL}
service:
  command: chokepoint lab serve files
  ready: /health
  env:
    FILES_INVENTORY: postgres
    FILES_LOCK: "true"
    FILES_POOL: "0" # a new connection for every query
    FILES_PRELOAD: "true"
    FILES_ARCHIVE: ${FILES_ARCHIVE}
    FILES_CACHE: ${FILES_CACHE}
    FILES_SQLITE: ${FILES_SQLITE}
requests:
  - {name: download, path: "/files/{{int 1 27}}/1mb.bin", expect: {status: 200}}
load: {users: [16], duration: 2s, warmup: 500ms}
repeats: 3
variants:
  - {name: no-lock, env: {FILES_LOCK: "false"}}
  - {name: pool-lock, env: {FILES_POOL: "20"}}
  - {name: pool, env: {FILES_LOCK: "false", FILES_POOL: "20"}}
  - {name: sqlite, env: {FILES_INVENTORY: sqlite, FILES_POOL: "20"}}
