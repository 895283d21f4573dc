package experiment

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// loginDefault is a setting with which new connections to a database start: those
// of one role, or with no Role all. A nil Value is its absence.
type loginDefault struct {
	Role     string `json:"role,omitempty"`
	Database string `json:"database"`
	settingValue
}

// loginDefaults lists a variant's, in a fixed order. A role's have no database yet.
func loginDefaults(v scenario.Variant) (list []loginDefault) {
	for _, role := range sortedKeys(v.RoleSettings) {
		for _, name := range sortedKeys(v.RoleSettings[role]) {
			list = append(list, loginDefault{Role: role, settingValue: settingValue{name, new(v.RoleSettings[role][name])}})
		}
	}
	for _, database := range sortedKeys(v.DatabaseSettings) {
		for _, name := range sortedKeys(v.DatabaseSettings[database]) {
			list = append(list, loginDefault{Database: database, settingValue: settingValue{name, new(v.DatabaseSettings[database][name])}})
		}
	}
	return list
}

func (l loginDefault) owner() string {
	if l.Role != "" {
		return fmt.Sprintf("the role %q", l.Role)
	}
	return fmt.Sprintf("the database %q", l.Database)
}

// statement brings it about. A role's is for one database, so as to touch no other.
func (l loginDefault) statement() string {
	target := "DATABASE " + pgx.Identifier{l.Database}.Sanitize()
	if l.Role != "" {
		target = "ROLE " + pgx.Identifier{l.Role}.Sanitize() + " IN " + target
	}
	return "ALTER " + target + " " + l.clause()
}

// earlier returns the default as it is now, with its database and its name as the server spells it.
func (l loginDefault) earlier(ctx context.Context, conn *pgx.Conn) (loginDefault, error) {
	s, err := lookUpSetting(ctx, conn, l.Name)
	if err != nil {
		return l, err
	}
	l.settingValue = settingValue{Name: s.name}
	err = conn.QueryRow(ctx, `SELECT d.name, (SELECT substr(line, strpos(line, '=') + 1) FROM pg_db_role_setting, unnest(setconfig) AS line
			WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = d.name)
			AND setrole = coalesce((SELECT oid FROM pg_roles WHERE rolname = $2), 0) AND lower(split_part(line, '=', 1)) = lower($3))
		FROM (SELECT coalesce(nullif($1::text, ''), current_database()::text) AS name) d`, l.Database, l.Role, s.name).Scan(&l.Database, &l.Value)
	switch {
	case err != nil || l.Value == nil:
		return l, err
	case masked(*l.Value, nil) != *l.Value:
		return l, refusef("%s now holds a password, which the undo journal must not; change it with `apply` and `undo` commands", s.name)
	}
	return l, s.checkExpressible(*l.Value)
}

// checkDefault makes the change in a transaction that it rolls back, and says
// why it would not reach the service's role.
func (d *database) checkDefault(ctx context.Context, conn *pgx.Conn, wanted loginDefault, serviceRole string) error {
	trial, err := wanted.earlier(ctx, conn)
	if err != nil {
		return err
	}
	trial.Value = wanted.Value
	err = d.transact(ctx, conn, "ROLLBACK", func() error { return execute(ctx, conn, trial.statement()) })
	const forbidden = "42501"
	switch {
	case sqlState(err) == forbidden:
		return fmt.Errorf("the role %q may not set %s for %s (%w); that takes the role itself or the database's owner, "+
			"and for some settings a superuser", conn.Config().User, trial.Name, wanted.owner(), err)
	case err != nil:
		return refusef("PostgreSQL rejects %s for %s: %v", trial.Name, wanted.owner(), err)
	case wanted.Role != "":
		return nil
	}
	var overridden bool
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_db_role_setting, unnest(setconfig) AS line
		WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = $3))
		AND setrole = (SELECT oid FROM pg_roles WHERE rolname = $2) AND lower(split_part(line, '=', 1)) = lower($1))`,
		trial.Name, serviceRole, trial.Database).Scan(&overridden)
	if err == nil && overridden {
		err = refusef("%s is set for the role %q, which overrides the database's; use role_settings", trial.Name, serviceRole)
	}
	return err
}

func (d *database) setDefault(ctx context.Context, l loginDefault) error {
	conn, err := d.connectToChange(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := d.transact(ctx, conn, "COMMIT", func() error { return execute(ctx, conn, l.statement()) }); err != nil {
		return fmt.Errorf("%s: %w", strings.ToLower(l.Name)+" for "+l.owner(), err)
	}
	return nil
}
