//go:build unix

package gauge

import (
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestThroughAPoolerNothingStaysOnItsConnection(t *testing.T) {
	pooled := pgtest.Pooler(t, pgtest.Database(t), 1)
	service, err := pgconn.Connect(t.Context(), pooled)
	if err != nil {
		t.Fatal(err)
	}
	defer service.Close(t.Context())
	for sql, fails := range map[string]bool{"SELECT 1": false, "SELECT 1/0": true} {
		r, err := newSQLReader(pooled+"&statement_timeout=5&pool_max_conns=4", sql, new(atomic.Int64))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := r.read(t.Context()); (err != nil) != fails {
			t.Errorf("%s gave %v", sql, err)
		}
		r.close()
		found, err := service.Exec(t.Context(), `SELECT concat_ws('|', current_setting('statement_timeout'),
			current_setting('transaction_read_only'), current_setting('application_name'))`).ReadAll()
		if err != nil || string(found[0].Rows[0][0]) != "0|off|" {
			t.Errorf("after %s the service finds %q (%v)", sql, found[0].Rows, err)
		}
	}
}
