package apps

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// prefect is one event loop a process, over SQLAlchemy and asyncpg. Its pool
// keeps 5 connections, and opens up to 10 more that it closes after each use.
var prefect = &application{
	name: "prefect", needs: []string{"nginx"}, serve: servePrefect,
	migrate: func(ctx context.Context, s *site) error {
		return run(ctx, prefectServer(s, deployment{}, "database", "upgrade", "--yes"))
	},
	content: `INSERT INTO concurrency_limit_v2
		(name, active, "limit", active_slots, denied_slots, slot_decay_per_second, avg_slot_occupancy_seconds)
		SELECT 'limit-' || n, true, 1000000, 0, 0, 0, 2 FROM generate_series(1, 100) n`,
}

func increment(limit string) []request {
	return []request{post("increment", "/api/v2/concurrency_limits/increment", "application/json",
		`{"names": ["limit-`+limit+`"], "slots": 1}`, `"limit-`)}
}

func prefectCases() []Case {
	return []Case{{
		// Requests queue for the limit's row, but only while its holder waits for the event loop.
		name: "prefect-one-limit", app: prefect, load: usualLoad, distance: time.Millisecond, tapped: true, requests: increment("1"),
		truth:  subject.Truth{Limit: result.Service, Decoy: result.RowLock},
		broken: deployment{processes: 1}, fixed: deployment{processes: 2},
	}, {
		// With the default pool a fast host reopens too few connections for the fix to show.
		name: "prefect-overflow", app: prefect, load: subject.Load{Users: []int{1, 4, 8}, Duration: 3 * time.Second, Warmup: time.Second},
		distance: time.Millisecond, tapped: true, requests: increment("{{int 1 100}}"),
		truth: subject.Truth{
			Limit: result.Connecting, Also: result.Pool, Findings: []result.FindingKind{result.ConnectionChurn},
		},
		broken: deployment{processes: 1, pool: 1}, fixed: deployment{processes: 1, pool: 20},
	}}
}

func prefectServer(s *site, d deployment, args ...string) proc.Command {
	dsn := *s.database
	dsn.Scheme, dsn.RawQuery = "postgresql+asyncpg", ""
	env := []string{
		"PREFECT_SERVER_DATABASE_CONNECTION_URL=" + dsn.String(),
		"PREFECT_SERVER_DATABASE_MIGRATE_ON_START=false",
		"PREFECT_API_BLOCKS_REGISTER_ON_START=false",
		"PREFECT_SERVER_UI_ENABLED=false",
		"PREFECT_SERVER_ANALYTICS_ENABLED=false",
		"PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false",
		"DO_NOT_TRACK=1",
	}
	if d.pool > 0 {
		env = append(env, "PREFECT_SERVER_DATABASE_SQLALCHEMY_POOL_SIZE="+strconv.Itoa(d.pool))
	}
	return s.command(env, append([]string{installed("prefect", "bin/prefect"), "server"}, args...)...)
}

// servePrefect starts only the API, and puts nginx before several replicas.
func servePrefect(ctx context.Context, s *site, d deployment) (string, error) {
	var replicas []string
	for range d.processes {
		address, err := freeAddress()
		if err != nil {
			return "", err
		}
		host, port, _ := net.SplitHostPort(address)
		if err := s.start(prefectServer(s, d, "start", "--no-services", "--host", host, "--port", port)); err != nil {
			return "", err
		}
		replicas = append(replicas, address)
	}
	var upstream string
	for _, address := range replicas {
		if err := s.await(ctx, address); err != nil {
			return "", err
		}
		upstream += "server " + address + "; "
	}
	if len(replicas) == 1 {
		return "http://" + replicas[0], nil
	}
	return s.startNginx(ctx, upstream+"keepalive 32;",
		`proxy_pass http://application; proxy_http_version 1.1; proxy_set_header Connection "";`)
}
