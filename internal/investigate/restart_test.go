//go:build unix

package investigate

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/tried"
)

// serveVisits notes what each request found. It connects with a parameter that PgBouncer refuses.
func serveVisits(t *testing.T) error {
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	config.ConnConfig.RuntimeParams["statement_timeout"], config.ConnConfig.DefaultQueryExecMode = "77s", pgx.QueryExecModeExec
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	if err != nil {
		return err
	}
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(10 * time.Millisecond)
		if _, err := pool.Exec(t.Context(), `INSERT INTO visits SELECT $1::text, current_setting('work_mem'), $2::int <> inet_server_port(), $3::int
			WHERE current_setting('statement_timeout') = '77s'`, r.URL.Path, config.ConnConfig.Port, os.Getenv("CHOKEPOINT_REPLICA")); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
}

func TestAChangeThatOnlyANewServiceHasRestartsIt(t *testing.T) {
	if os.Getenv("SERVE_VISITS") != "" {
		t.Fatal(serveVisits(t))
	}
	t.Parallel()
	for found, fix := range map[string]result.Trial{
		"work_mem = '9MB'": {Settings: map[string]string{"work_mem": "9MB"}, Role: "postgres"},
		"pooled":           {Pooler: true},
		"replica = 2":      {Replicas: 2},
	} {
		command := fmt.Sprintf("'%s' -test.run='^%s$'", os.Args[0], t.Name())
		t.Run(found, func(t *testing.T) {
			t.Parallel()
			var database string
			if fix.Role != "" { // a real change needs a server to itself
				database = pgtest.Server(t, pglocal.Options{}).DSN("postgres")
			} else {
				database = pgtest.Database(t)
			}
			conn, err := pgx.Connect(t.Context(), database)
			if err == nil {
				defer conn.Close(t.Context())
				// The key fails a request whose {{seq}} began again.
				_, err = conn.Exec(t.Context(), "CREATE TABLE visits (path text PRIMARY KEY, work_mem text, pooled bool, replica int)")
			}
			if err != nil {
				t.Fatal(err)
			}
			attempts, _, err := tryFixes(t.Context(), t, &scenario.Scenario{
				Database: database, Service: &scenario.Service{Command: command, Replicas: 1, Env: map[string]string{"SERVE_VISITS": "1"}},
				Requests: []scenario.Request{{Name: "visit", Method: "GET", Path: "/{{seq}}"}},
				Load:     scenario.Load{Users: []int{2}, Duration: 500 * time.Millisecond, Warmup: new(time.Duration(0))},
			}, Try{AllowChanges: true}, 1, fix)
			if err != nil || len(attempts) != 1 {
				t.Fatalf("got %v and %+v", err, attempts)
			}
			if measured, void := tried.Judge(attempts[0]); measured == nil {
				t.Fatal(void)
			}
			var changed, saw, left int64
			for _, block := range attempts[0].Blocks {
				if len(block.Errors) > 0 {
					t.Errorf("requests failed: %v", block.Errors)
				}
				if block.Changed {
					changed += block.Ended
				}
			}
			err = conn.QueryRow(t.Context(), "SELECT count(*), (SELECT count(*) FROM pg_db_role_setting) FROM visits WHERE "+found).Scan(&saw, &left)
			if err != nil || saw == 0 || saw > changed || fix.Replicas == 0 && saw != changed || left > 0 {
				t.Errorf("%d requests had the change, of %d in its blocks, and %d settings were left: %v", saw, changed, left, err)
			}
		})
	}
}
