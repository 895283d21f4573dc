# The variants of files.yaml, and three of them again with other numbers of
# connections and with larger files. docs/lab.md says how to run this by hand.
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
    FILES_SAMPLE_MB: "1,10"
requests:
  - {name: download, path: "/files/{{int 1 27}}/{{file}}", expect: {status: 200}}
data: {file: small-files.csv}
load: {users: [16], duration: 2s, warmup: 1s, timeout: 2s}
repeats: 3
variants:
  - {name: no-lock, env: {FILES_LOCK: "false"}}
  - {name: pool-lock, env: {FILES_POOL: "20"}}
  - {name: pool, env: &pool {FILES_LOCK: "false", FILES_POOL: "20"}}
  - {name: sqlite, env: &sqlite {FILES_INVENTORY: sqlite, FILES_POOL: "20"}}

  - {name: "baseline, 1 connection", load: {users: [1]}}
  - {name: "pool, 1 connection", env: *pool, load: {users: [1]}}
  - {name: "sqlite, 1 connection", env: *sqlite, load: {users: [1]}}

  - {name: "baseline, 64 connections", load: {users: [64]}}
  - {name: "pool, 64 connections", env: *pool, load: {users: [64]}}
  - {name: "sqlite, 64 connections", env: *sqlite, load: {users: [64]}}

  # A request waits for over a second here, so the step has to be longer.
  - {name: "baseline, 128 connections", load: {users: [128], duration: 5s, warmup: 2s}}
  - {name: "pool, 128 connections", env: *pool, load: {users: [128]}}
  - {name: "sqlite, 128 connections", env: *sqlite, load: {users: [128]}}

  - {name: "baseline, 10 MB", data: {file: large-files.csv}}
  - {name: "pool, 10 MB", env: *pool, data: {file: large-files.csv}}
  - {name: "sqlite, 10 MB", env: *sqlite, data: {file: large-files.csv}}
