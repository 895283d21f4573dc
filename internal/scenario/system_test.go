package scenario

import "testing"

func TestTheSystemIsReadInEachOfItsForms(t *testing.T) {
	s := parse(t, `
service: {command: app, env: {READ_URL: "postgres://app@replica"}}
requests: [GET /]
database: postgres://primary
tap: {upstream: 6432, tls_cert: tap.crt}
other_databases:
  - host=billing user=monitor
  - ${MISSING:-}
  - {database: "postgres://monitor@replica", tap: 6434, env: READ_URL}
poolers: postgres://stats@pooler:6432
cpu:
  - db:5432: http://db:9100/metrics#container=db
    service: ["${URL}/a", "${URL}/b"]
  - pooler=http://pooler:9100/metrics?x=y
`)
	equal(t, "other databases", s.OtherDatabases, []OtherDatabase{
		{DSN: "host=billing user=monitor"}, {DSN: "postgres://monitor@replica", Tap: &Tap{Listen: "127.0.0.1:6434"}, Env: "READ_URL"},
	})
	equal(t, "the service's own DSN", s.ServiceDatabaseOn(s.OtherDatabases[1]), "postgres://app@replica")
	equal(t, "tap", s.Tap, &Tap{Upstream: "postgres://127.0.0.1:6432", TLSCert: "tap.crt"})
	equal(t, "poolers", s.Poolers, []string{"postgres://stats@pooler:6432"})
	equal(t, "cpu", s.CPU, []CPUSource{
		{"db:5432", "http://db:9100/metrics#container=db"}, {"service", "http://localhost:8080/a"}, {"service", "http://localhost:8080/b"},
		{"pooler", "http://pooler:9100/metrics?x=y"},
	})
}
