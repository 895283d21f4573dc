package dsn

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

// Marker tells the tool's statements from others', where a connection's name can't.
const Marker = "/* chokepoint */"

// Pooled must be the first use of a connection made from Config. It reports
// whether that goes through a pooler, which makes up the process id that it gives
// for cancel requests. The server's connection is then shared with the service,
// and nothing may be set on it beyond a transaction.
//
// That holds for the application's name too, which PgBouncer sets for a client
// and leaves for the next that has none. So the same statement takes it back.
func Pooled(ctx context.Context, conn *pgconn.PgConn) (bool, error) {
	result := conn.ExecParams(ctx, fmt.Sprintf(`SELECT %s pg_catalog.set_config('application_name', NULL, false)
		WHERE pg_catalog.pg_backend_pid() <> %d`, Marker, conn.PID()), nil, nil, nil, nil).Read()
	return len(result.Rows) > 0, result.Err
}
