package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

var errNoTable = errors.New("no such table")

// tableOptions is a table's storage options before a change.
type tableOptions struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
	// Options holds all of them as name=value, in the catalog's order.
	Options []string `json:"options"`
	// Changed names those that the variant sets.
	Changed []string `json:"changed"`
}

func (t tableOptions) quotedName() string { return pgx.Identifier{t.Schema, t.Table}.Sanitize() }

// readTable finds a table by its exact name, or else by its name as SQL would
// read it, in the DSN's search path.
func (d *database) readTable(ctx context.Context, conn *pgx.Conn, name string, changes map[string]string) (t tableOptions, err error) {
	err = d.transact(ctx, conn, "ROLLBACK", func() error {
		t, err = findTable(ctx, conn, name, changes)
		return err
	})
	return t, err
}

func findTable(ctx context.Context, conn *pgx.Conn, name string, changes map[string]string) (tableOptions, error) {
	const query = `SELECT n.nspname, c.relname,
			coalesce(c.reloptions, '{}') || ARRAY(SELECT 'toast.' || unnest(toast.reloptions))
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
		WHERE c.oid = to_regclass($1)`
	t := tableOptions{Changed: sortedKeys(changes)}
	for _, spelling := range []string{pgx.Identifier{name}.Sanitize(), name} {
		err := conn.QueryRow(ctx, query, spelling).Scan(&t.Schema, &t.Table, &t.Options)
		if err == nil {
			return t, nil
		}
		if conn.IsClosed() {
			return t, err
		}
	}
	return t, fmt.Errorf("%w as %q in the database; it must exist before the service starts, so create it in `reset` if need be", errNoTable, name)
}

func (t tableOptions) setClause(changes map[string]string) string {
	var options []string
	for _, name := range t.Changed {
		options = append(options, name+"="+changes[name])
	}
	return setOptions(options)
}

// restoreClause sets every earlier option again, which restores their order too.
func (t tableOptions) restoreClause() string {
	names := make([]string, len(t.Changed))
	for i, name := range t.Changed {
		names[i] = dottedName(strings.ToLower(name))
	}
	clause := "RESET (" + strings.Join(names, ", ") + ")"
	if len(t.Options) > 0 {
		clause += ", " + setOptions(t.Options)
	}
	return clause
}

func setOptions(options []string) string {
	quoted := make([]string, len(options))
	for i, option := range options {
		name, value, _ := strings.Cut(option, "=")
		quoted[i] = dottedName(strings.ToLower(name)) + " = " + literal(value)
	}
	return "SET (" + strings.Join(quoted, ", ") + ")"
}

// alterTable passes over a table that has been dropped: it has nothing to restore.
func (d *database) alterTable(ctx context.Context, t tableOptions, clause string) error {
	conn, err := d.connectToChange(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return d.transact(ctx, conn, "COMMIT", func() error { return t.alter(ctx, conn, clause) })
}

// flushPendingList empties the list of a GIN index whose fastupdate was turned
// off: the option alone leaves it to be searched until the next vacuum.
func (d *database) flushPendingList(ctx context.Context, t tableOptions) error {
	if !slices.ContainsFunc(t.Changed, func(name string) bool { return strings.EqualFold(name, "fastupdate") }) {
		return nil
	}
	conn, err := d.connectToChange(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return execute(ctx, conn, "SELECT gin_clean_pending_list("+literal(t.quotedName())+")")
}

func (t tableOptions) alter(ctx context.Context, conn *pgx.Conn, clause string) error {
	if _, err := conn.Exec(ctx, "ALTER TABLE IF EXISTS "+t.quotedName()+" "+clause); err != nil {
		return fmt.Errorf("change the storage options of %s.%s: %w", t.Schema, t.Table, err)
	}
	return nil
}

// rehearseStorage makes the change in a transaction that it rolls back.
func (d *database) rehearseStorage(ctx context.Context, conn *pgx.Conn, name string, changes map[string]string) error {
	t, err := d.readTable(ctx, conn, name, changes)
	if err != nil {
		return err
	}
	return d.transact(ctx, conn, "ROLLBACK", func() error { return t.alter(ctx, conn, t.setClause(changes)) })
}

// verifyStorage checks after a trial that the options held throughout: a
// service may create its tables anew as it starts.
func (d *database) verifyStorage(ctx context.Context, storage map[string]map[string]string) error {
	if len(storage) == 0 {
		return nil
	}
	conn, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for name, changes := range storage {
		t, err := d.readTable(ctx, conn, name, changes)
		if err != nil {
			return err
		}
		for option, value := range changes {
			if !slices.Contains(t.Options, strings.ToLower(option)+"="+value) {
				return fmt.Errorf("%s on %s was gone after the trial; does the service create the table anew as it starts?", option, name)
			}
		}
	}
	return nil
}
