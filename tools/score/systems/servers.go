package systems

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// The ends of the roles' names, which start with their database's.
const (
	serviceRole = "_app"
	monitorRole = "_monitor"
)

// login turns a superuser's URL into that of one of its database's roles, which
// have the same password.
func login(admin, role string) *url.URL {
	u, _ := url.Parse(admin) // pglocal made it
	password, _ := u.User.Password()
	u.User = url.UserPassword(path.Base(u.Path)+role, password)
	return u
}

func (s *site) add(node, admin string) {
	s.service[node], s.monitor[node] = login(admin, serviceRole).String(), login(admin, monitorRole).String()
}

// execute runs each script in a transaction of its own.
func execute(ctx context.Context, dsn string, scripts ...string) error {
	conn, err := pgx.Connect(ctx, dsn)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, script := range scripts {
		if _, err := conn.Exec(ctx, script); err != nil {
			return err
		}
	}
	return nil
}

// install creates the roles, and the service's tables. The service's commits wait
// for a synchronous standby's replay. With none they wait for the disk alone.
func install(ctx context.Context, admin, setup string) error {
	service, monitor := login(admin, serviceRole).User, login(admin, monitorRole).User
	password, _ := service.Password()
	return execute(ctx, admin, fmt.Sprintf(`
		CREATE ROLE %[1]s LOGIN PASSWORD '%[3]s';
		CREATE ROLE %[2]s LOGIN PASSWORD '%[3]s' IN ROLE pg_monitor;
		ALTER ROLE %[1]s SET synchronous_commit = remote_apply;
		GRANT CREATE ON SCHEMA public TO %[1]s;
		SET ROLE %[1]s;`, pgx.Identifier{service.Username()}.Sanitize(), pgx.Identifier{monitor.Username()}.Sanitize(), password), setup)
}

func (s *site) preparePrimary(ctx context.Context, form subject.Form, setup, repair string) error {
	s.add(primary, s.place.Admin)
	if form == subject.Broken {
		return install(ctx, s.place.Admin, setup)
	}
	return execute(ctx, s.service[primary], repair)
}

func (s *site) startSecond(ctx context.Context, setup string) error {
	server, err := pglocal.Start(ctx, pglocal.Options{BinDir: s.place.Server.BinDir()})
	if err != nil {
		return err
	}
	s.stops = append(s.stops, server.Stop)
	admin, err := server.CreateDatabase(ctx, "ledger")
	if err != nil {
		return err
	}
	s.add(second, admin)
	return install(ctx, admin, setup)
}

func (s *site) startStandby(ctx context.Context, r replica) error {
	if r.synchronous {
		// The next case has the same primary, whose commits would wait for ever.
		s.stops = append(s.stops, func() error {
			return execute(context.WithoutCancel(ctx), s.place.Admin, "ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()")
		})
	}
	server, err := s.place.Server.StartStandby(ctx, pglocal.StandbyOptions{
		Synchronous: r.synchronous, ApplyDelay: r.applyDelay, Settings: map[string]string{"hot_standby_feedback": strconv.FormatBool(r.feedback)},
	})
	if err != nil {
		return err
	}
	s.stops = append(s.stops, server.Stop)
	admin := server.DSN(path.Base(login(s.place.Admin, "").Path))
	s.add(standby, admin)
	if r.linkBytes == 0 {
		return nil
	}
	return s.narrowLink(ctx, admin, r.linkBytes)
}

// narrowLink has a standby stream through a link, and returns once it does.
func (s *site) narrowLink(ctx context.Context, standbyAdmin string, bytesPerSecond int) error {
	l, err := openLink(login(s.place.Admin, "").Host, bytesPerSecond)
	if err != nil {
		return err
	}
	s.stops = append(s.stops, l.close)
	conn, err := pgx.Connect(ctx, standbyAdmin)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var source string
	if err := conn.QueryRow(ctx, "SHOW primary_conninfo").Scan(&source); err != nil {
		return err
	}
	// Of two ports, the last counts.
	source = fmt.Sprintf("%s port=%d", strings.ReplaceAll(source, "'", "''"), l.port())
	err = execute(ctx, standbyAdmin, "ALTER SYSTEM SET primary_conninfo = '"+source+"'", "SELECT pg_reload_conf()")
	const streams = `SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE sender_port = $1 AND status = 'streaming')`
	for done := false; err == nil && !done; time.Sleep(10 * time.Millisecond) {
		err = conn.QueryRow(ctx, streams, l.port()).Scan(&done)
	}
	if err != nil {
		return errors.Join(errors.New("the standby does not stream through its link"), err)
	}
	return nil
}
