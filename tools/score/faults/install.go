package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Logins are the DSNs of an installed case. Roles belong to the whole server,
// so each database gets its own, named after it.
type Logins struct {
	Service string
	// Background is for the clients that do not share the service's role.
	Background string
	// Monitor is the case's Watcher.
	Monitor string
}

// ServerSettings are what the catalogue needs of the server: commit_delay does
// nothing unless commits are really flushed.
func ServerSettings() map[string]string {
	return map[string]string{"fsync": "on", "synchronous_commit": "on"}
}

// Install creates the case's roles and tables. adminDSN is a superuser's URL of
// an empty database, on a throwaway server that has ServerSettings.
func (c Case) Install(ctx context.Context, adminDSN string) (Logins, error) {
	db, err := parseAdmin(adminDSN)
	if err != nil {
		return Logins{}, err
	}
	service, other, monitor := db.role(serviceRole), db.role("batch"), db.role("monitor")
	password := rand.Text()
	login := " LOGIN PASSWORD '" + password + "'"
	script := []string{
		"CREATE ROLE " + quote(service) + login,
		"CREATE ROLE " + quote(other) + login + " IN ROLE " + quote(service),
		"CREATE ROLE " + quote(monitor) + login + " IN ROLE pg_monitor",
		"GRANT CREATE ON SCHEMA public TO " + quote(service),
		"GRANT CREATE ON DATABASE " + quote(db.address.Path[1:]) + " TO " + quote(service),
	}
	switch c.Watcher {
	case Reader:
		script = append(script, "GRANT pg_read_all_data TO "+quote(monitor))
	case Owner:
		monitor = service
	case Superuser:
		script = append(script, "ALTER ROLE "+quote(monitor)+" SUPERUSER")
	}
	for _, b := range c.Broken.Background {
		if b.Role != "" {
			script = append(script, namedRole(b.Role), "ALTER ROLE "+quote(b.Role)+login, "GRANT "+quote(service)+" TO "+quote(b.Role))
		}
	}
	script = append(script, db.changes(c.RoleOptions, c.Setup)...)
	if err := db.run(ctx, append(script, "RESET ROLE", c.AdminSQL), c.Then); err != nil {
		return Logins{}, fmt.Errorf("set up %s: %w", c.Name, err)
	}
	return Logins{
		Service:    db.dsn(service, password),
		Background: db.dsn(other, password),
		Monitor:    db.dsn(monitor, password),
	}, nil
}

// namedRole creates a role that an earlier seed may have left on the server.
func namedRole(name string) string {
	return "DO $$ BEGIN CREATE ROLE " + quote(name) + "; EXCEPTION WHEN duplicate_object THEN END $$"
}

// Repair makes the database's part of the fix. Call it before opening Fixed.
func (c Case) Repair(ctx context.Context, adminDSN string) error {
	db, err := parseAdmin(adminDSN)
	if err != nil {
		return err
	}
	if err := db.run(ctx, db.changes(c.RepairRoleOptions, c.RepairSQL), c.RepairThen); err != nil {
		return fmt.Errorf("repair %s: %w", c.Name, err)
	}
	return nil
}

const serviceRole = "app"

// admin is a superuser's address of a case's database.
type admin struct{ address url.URL }

func parseAdmin(dsn string) (admin, error) {
	address, err := url.Parse(dsn)
	if err != nil || address.Host == "" || len(address.Path) < 2 {
		// The parser's own error would quote the password.
		return admin{}, errors.New("a case needs a database URL like postgres://user@host:port/name")
	}
	return admin{*address}, nil
}

func (a admin) role(suffix string) string { return a.address.Path[1:] + "_" + suffix }

func (a admin) dsn(role, password string) string {
	address := a.address
	address.User = url.UserPassword(role, password)
	return address.String()
}

// changes alters the service's role, and then runs sql as that role.
func (a admin) changes(roleOptions []string, sql string) []string {
	role := quote(a.role(serviceRole))
	var script []string
	for _, option := range roleOptions {
		script = append(script, "ALTER ROLE "+role+" "+option)
	}
	return append(script, "SET ROLE "+role, sql)
}

// run runs the script as one transaction, and then each of the others as the
// service's role. A connection reports its counts of rows as it ends, so each
// has its own.
func (a admin) run(ctx context.Context, script, others []string) error {
	err := a.session(ctx, strings.Join(script, ";\n"))
	for i := 0; err == nil && i < len(others); i++ {
		err = a.session(ctx, "SET ROLE "+quote(a.role(serviceRole)), others[i])
	}
	return err
}

func (a admin) session(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, a.address.String())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, sql := range statements {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }
