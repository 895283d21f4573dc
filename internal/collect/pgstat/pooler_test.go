//go:build unix

package pgstat

import (
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestThroughPgBouncerNothingIsLeftOnTheSharedBackend(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	pooled := pgtest.Pooler(t, dsn, 1)
	holder := connect(t, dsn, createTenants, "BEGIN", updateTenant)
	w := watch(t, Config{DSN: pooled})
	w.awaitWait(connect(t, dsn).block(updateTenant), rowWait(holder, "public.tenants", 1))
	w.Snapshot(t.Context())
	w.await("usage", func(r record.Record) bool { return r.Usage != nil })
	if !w.Server().Pooler || len(w.notices()) > 0 {
		t.Errorf("Pooler = %t, notices = %v", w.Server().Pooler, w.notices())
	}

	var left string
	err := connect(t, pooled+"&default_query_exec_mode=exec").conn.QueryRow(t.Context(), `SELECT concat_ws(' ', current_setting('transaction_read_only'),
		current_setting('statement_timeout'), current_setting('lock_timeout'), current_setting('application_name') = '', (SELECT count(*) FROM pg_prepared_statements))`).Scan(&left)
	if err != nil || left != "off 0 0 t 0" {
		t.Errorf("the service would find %q (%v)", left, err)
	}
}
