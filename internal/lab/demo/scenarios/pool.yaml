# A pool of 10, held for 50 ms, serves 200 requests a second; 500 arrive. The
# baseline is the policy `unbounded`. docs/lab.md says how to run this by hand.
database: ${DATABASE_URL}
service:
  command: chokepoint lab serve pool
  ready: /health
  env: {POOL_POLICY: unbounded, POOL_POOL: "10", POOL_HOLD: 50ms}
requests:
  - {name: work, path: /work, expect: {status: 200}}
load: {rate: [500], duration: 5s, warmup: 0s, timeout: 30s}
repeats: 1
variants:
  - {name: throttle, env: {POOL_POLICY: throttle}}
  - {name: fail-fast, env: {POOL_POLICY: fail-fast}}
  - {name: predictive, env: {POOL_POLICY: predictive}}
