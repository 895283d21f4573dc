package apps

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/proc"
)

// The roles of a case. Each is named after its database.
const (
	serviceRole = "app"
	monitorRole = "monitor"
	jobRole     = "batch"
)

func databaseOf(dsn *url.URL) string { return strings.TrimPrefix(dsn.Path, "/") }

func passwordOf(dsn *url.URL) string {
	password, _ := dsn.User.Password()
	return password
}

// login returns a role's direct DSN. All share the throwaway server's password.
func (s *site) login(role string) *url.URL {
	dsn := *s.admin
	dsn.User = url.UserPassword(databaseOf(s.admin)+"_"+role, passwordOf(s.admin))
	return &dsn
}

func execute(ctx context.Context, dsn *url.URL, scripts ...string) error {
	conn, err := pgx.Connect(ctx, dsn.String())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, script := range scripts {
		if _, err := conn.Exec(ctx, script); err != nil {
			return fmt.Errorf("prepare database %s: %w", databaseOf(dsn), err)
		}
	}
	return nil
}

// install creates the roles, and the application's tables and content.
func (s *site) install(ctx context.Context, app *application) error {
	role := func(name string) string { return pgx.Identifier{s.login(name).User.Username()}.Sanitize() }
	login := " LOGIN PASSWORD '" + passwordOf(s.admin) + "'"
	err := execute(ctx, s.admin,
		"CREATE ROLE "+role(serviceRole)+login,
		"CREATE ROLE "+role(jobRole)+login+" IN ROLE pg_read_all_data",
		"CREATE ROLE "+role(monitorRole)+login+" IN ROLE pg_monitor, pg_read_all_data",
		"ALTER DATABASE "+pgx.Identifier{databaseOf(s.admin)}.Sanitize()+" OWNER TO "+role(serviceRole))
	if err != nil {
		return err
	}
	if err := s.migrate(ctx, app); err != nil {
		return err
	}
	if err := execute(ctx, s.login(serviceRole), app.content); err != nil {
		return err
	}
	// Or the server would do both during the run.
	return execute(ctx, s.admin, "VACUUM ANALYZE", "CHECKPOINT")
}

// migrate restores the dump of the application's migrations. The first time, it
// runs them and leaves the dump beside the application.
func (s *site) migrate(ctx context.Context, app *application) error {
	major, err := os.ReadFile(filepath.Join(s.place.Server.DataDir(), "PG_VERSION"))
	if err != nil {
		return err
	}
	dump := installed(app.name, fmt.Sprintf("migrated-%d-pg%s.dump", app.edition, strings.TrimSpace(string(major))))
	dsn := "--dbname=" + s.login(serviceRole).String()
	if _, err := os.Stat(dump); err == nil {
		return run(ctx, s.client("pg_restore", dsn, "--single-transaction", "--no-owner", "--no-acl", "--no-comments", dump))
	}
	if err := app.migrate(ctx, s); err != nil {
		return err
	}
	partial := dump + "." + strconv.Itoa(os.Getpid())
	if err := run(ctx, s.client("pg_dump", dsn, "--format=custom", "--file", partial)); err != nil {
		return err
	}
	return os.Rename(partial, dump)
}

// client is one of PostgreSQL's own programs, run as the tools folder's owner.
func (s *site) client(program string, args ...string) proc.Command {
	return proc.Command{Args: append([]string{filepath.Join(s.place.Server.BinDir(), program)}, args...), CleanEnv: true}
}

// startJob has pgbench repeat the job's statement until the site stops.
func (s *site) startJob(j job) error {
	if err := s.write("job.sql", j.sql); err != nil {
		return err
	}
	c := s.client("pgbench", "--no-vacuum", "--time=600", "--client="+strconv.Itoa(j.connections),
		"--file", s.path("job.sql"), s.login(jobRole).String())
	// Or a statement that is under way would outlive its client, into the next run.
	c.Env = []string{"PGAPPNAME=" + j.name, "PGOPTIONS=-c client_connection_check_interval=100"}
	return s.start(c)
}
