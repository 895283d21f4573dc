package experiment

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// setting is what the server says of one of its settings.
type setting struct {
	name    string // as the server spells it
	context string // when it can change; see pg_settings
	source  string
}

// settingValue is a line of postgresql.auto.conf. A nil Value is its absence.
type settingValue struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
}

// listSettings are those whose items ALTER SYSTEM quotes one by one, so that a
// whole list passed as one string would become a single odd item.
var listSettings = []string{
	"search_path", "temp_tablespaces", "unix_socket_directories", "oauth_validator_libraries",
	"shared_preload_libraries", "session_preload_libraries", "local_preload_libraries",
}

var listItem = regexp.MustCompile(`"((?:[^"]|"")*)"|[^,\s](?:[^,]*[^,\s])?`)

func listItems(list string) (items []string) {
	for _, match := range listItem.FindAllStringSubmatch(list, -1) {
		item := match[0]
		if strings.HasPrefix(item, `"`) {
			item = strings.ReplaceAll(match[1], `""`, `"`)
		}
		items = append(items, item)
	}
	return items
}

// statement returns the ALTER SYSTEM that brings this line about.
func (v settingValue) statement() string { return "ALTER SYSTEM " + v.clause() }

func (v settingValue) clause() string {
	if v.Value == nil {
		return "RESET " + dottedName(v.Name)
	}
	items := []string{literal(*v.Value)}
	if list := listItems(*v.Value); len(list) > 0 && slices.Contains(listSettings, v.Name) {
		items = nil
		for _, item := range list {
			items = append(items, literal(item))
		}
	}
	return fmt.Sprintf("SET %s = %s", dottedName(v.Name), strings.Join(items, ", "))
}

func lookUpSetting(ctx context.Context, conn *pgx.Conn, name string) (setting, error) {
	var s setting
	err := conn.QueryRow(ctx, "SELECT name, context, source FROM pg_settings WHERE lower(name) = lower($1)", name).
		Scan(&s.name, &s.context, &s.source)
	if errors.Is(err, pgx.ErrNoRows) {
		return s, refusef("this PostgreSQL has no setting %q, or hides it from this role; check its spelling", name)
	}
	return s, err
}

func (s setting) needsRestart() bool { return s.context == "postmaster" }

// earlier returns the setting's line in postgresql.auto.conf. The value in
// force is no substitute: writing that back would leave a line where there was none.
func (s setting) earlier(ctx context.Context, conn *pgx.Conn) (settingValue, error) {
	line := settingValue{Name: s.name}
	err := conn.QueryRow(ctx, `SELECT setting FROM pg_file_settings
		WHERE lower(name) = lower($1) AND sourcefile LIKE '%postgresql.auto.conf' ORDER BY seqno DESC LIMIT 1`, s.name).Scan(&line.Value)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return line, nil
	case err != nil:
		return line, fmt.Errorf("can't read pg_file_settings, so %s could not be put back exactly: %w; connect as a superuser", s.name, err)
	case masked(*line.Value, nil) != *line.Value:
		return line, refusef("%s now holds a password, which the undo journal must not; change it with `apply` and `undo` commands", s.name)
	}
	return line, s.checkExpressible(*line.Value)
}

// checkExpressible refuses an empty list: ALTER SYSTEM writes it as one empty
// item, which for a list of libraries stops the server from starting.
func (s setting) checkExpressible(value string) error {
	if slices.Contains(listSettings, s.name) && !listItem.MatchString(value) {
		return refusef("ALTER SYSTEM can't write an empty list for %s; change it with `apply` and `undo` commands", s.name)
	}
	return nil
}

// check says why value could not be tried, or would not reach the service's role.
func (s setting) check(ctx context.Context, conn *pgx.Conn, value, serviceRole string) error {
	switch {
	case s.context == "internal":
		return refusef("%s is fixed when PostgreSQL is built or its cluster is made, and can't be changed", s.name)
	case s.source == "command line":
		return refusef("%s is set on the server's command line, which overrides ALTER SYSTEM; remove it there", s.name)
	}
	if err := s.checkPermitted(ctx, conn); err != nil {
		return err
	}
	if _, err := s.earlier(ctx, conn); err != nil {
		return err
	}
	var overridden bool
	if err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_db_role_setting, unnest(setconfig) AS line
		WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
		AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = $2))
		AND lower(split_part(line, '=', 1)) = lower($1))`, s.name, serviceRole).Scan(&overridden); err != nil {
		return err
	}
	if overridden {
		return refusef("%s is set for the database or the role %q (see \\drds in psql), which overrides ALTER SYSTEM, "+
			"so the change would not take effect; reset it there first", s.name, serviceRole)
	}
	if s.context == "user" {
		// It lasts for this statement alone, and the server checks the value.
		if _, err := conn.Exec(ctx, "SELECT set_config($1, $2, true)", s.name, value); err != nil {
			return refusef("PostgreSQL rejects the value for %s: %v", s.name, err)
		}
	}
	return s.checkExpressible(value)
}

func (s setting) checkPermitted(ctx context.Context, conn *pgx.Conn) error {
	const instead = "change the setting with `apply` and `undo` commands instead, such as your provider's command line"
	var switchedOff, permitted, grantable bool
	if err := conn.QueryRow(ctx, `SELECT coalesce(current_setting('allow_alter_system', true), '') = 'off',
		current_setting('is_superuser') = 'on', current_setting('server_version_num')::int >= 150000`).
		Scan(&switchedOff, &permitted, &grantable); err != nil {
		return err
	}
	if switchedOff {
		return errors.New("this server forbids ALTER SYSTEM (allow_alter_system is off); " + instead)
	}
	if !permitted && grantable {
		if err := conn.QueryRow(ctx, `SELECT has_parameter_privilege($1, 'ALTER SYSTEM') AND has_function_privilege('pg_reload_conf()', 'EXECUTE')`,
			s.name).Scan(&permitted); err != nil {
			return err
		}
	}
	if !permitted {
		return fmt.Errorf("the role %q has no permission for ALTER SYSTEM SET %s and pg_reload_conf(); connect as a superuser or, "+
			"on a managed host that allows none, %s", conn.Config().User, s.name, instead)
	}
	return nil
}
