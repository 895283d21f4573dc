package systems

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

const poolerProgram = "pgbouncer"

const poolerSettings = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = %s
auth_file = %s
stats_users = %s
pool_mode = %s
default_pool_size = %d
max_client_conn = 500
log_connections = 0
log_disconnections = 0
`

// startPooler lets the monitoring role read the console, and no more.
func (s *site) startPooler(ctx context.Context, b bouncer) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	user := proc.Unprivileged()
	dir, err := proc.NewTempDir("chokepoint-pooler-", user)
	if err != nil {
		return err
	}
	s.stops = append(s.stops, dir.Remove)

	server, service, console := login(s.place.Admin, ""), login(s.place.Admin, serviceRole), login(s.place.Admin, monitorRole)
	service.Host, console.Host, console.Path = address, address, "/pgbouncer"
	s.service[pooler], s.monitor[pooler] = service.String(), console.String()
	password, _ := server.User.Password()
	auth := "md5"
	if b.scram {
		auth = "scram-sha-256"
	}
	users, settings := filepath.Join(dir.Path, "users.txt"), filepath.Join(dir.Path, "pgbouncer.ini")
	err = errors.Join(
		user.WriteFile(users, fmt.Appendf(nil, "%q %q\n%q %[2]q\n", service.User.Username(), password, console.User.Username())),
		user.WriteFile(settings, fmt.Appendf(nil, poolerSettings,
			server.Hostname(), server.Port(), service.Port(), auth, users, console.User.Username(), b.mode, b.size)))
	if err != nil {
		return err
	}
	program, _ := testtools.Find(poolerProgram)
	return s.listen(ctx, "PgBouncer", address, proc.Command{Args: []string{program, settings}, Dir: "/", User: user})
}

// warmPooler has it open that many server connections now. It opens them one at
// a time, which could take all of a fixed form's only step.
func (s *site) warmPooler(ctx context.Context, servers int) error {
	for range servers {
		conn, err := pgx.Connect(ctx, s.service[pooler])
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		tx, err := conn.Begin(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback(ctx) }() // else the server would be closed with its client
	}
	return nil
}
