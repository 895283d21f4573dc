package experiment

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// builderPatience is how long a build gets to notice that it was cancelled.
const builderPatience = time.Minute

// ownIndex is an index that a variant builds. Its name is made up for each
// build, whatever the statement says, so that an undo can drop no other.
type ownIndex struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
	Name   string `json:"name"`
}

func (x ownIndex) dropStatement() string {
	return "DROP INDEX CONCURRENTLY IF EXISTS " + pgx.Identifier{x.Schema, x.Name}.Sanitize()
}

// indexStatement is a CREATE INDEX in parts.
type indexStatement struct {
	unique bool
	// table is as written, and definition is all that follows it.
	table, definition string
}

func parseIndex(sql string) (indexStatement, error) {
	words := sqltext.Words(sql)
	mark := func(text string) func(sqltext.Word) bool {
		return func(w sqltext.Word) bool { return w.Kind == sqltext.Mark && w.Text == text }
	}
	if n := len(words); n > 0 && mark(";")(words[n-1]) {
		words = words[:n-1]
	}
	take := func(keywords ...string) bool {
		for i, keyword := range keywords {
			if i >= len(words) || words[i].Kind != sqltext.Bare || words[i].Text != keyword {
				return false
			}
		}
		words = words[len(keywords):]
		return true
	}
	var x indexStatement
	wrong := refusef("%.60q is not one statement of the form CREATE INDEX ON table (columns)", sqltext.Normalize(sql))
	if x.unique = take("create", "unique", "index"); !x.unique && !take("create", "index") || slices.ContainsFunc(words, mark(";")) {
		return x, wrong
	}
	take("concurrently")
	take("if", "not", "exists")
	if !take("on") {
		if words = words[min(1, len(words)):]; !take("on") {
			return x, wrong
		}
	}
	take("only")
	end := 1
	for end < len(words) && mark(".")(words[end]) {
		end += 2
	}
	if end >= len(words) {
		return x, wrong
	}
	x.table, x.definition = sql[words[0].Start:words[end-1].End], sql[words[end].Start:words[len(words)-1].End]
	return x, nil
}

// planIndex finds the statement's table, checks that the role may index it, and names the index.
func (d *database) planIndex(ctx context.Context, conn *pgx.Conn, sql string) (ownIndex, error) {
	x := ownIndex{Name: "chokepoint_" + strings.ToLower(rand.Text()[:16])}
	statement, err := parseIndex(sql)
	if err != nil {
		return x, err
	}
	var owner, role string
	var partitioned, owns, mayCreate bool
	err = d.transact(ctx, conn, "ROLLBACK", func() error {
		return conn.QueryRow(ctx, `SELECT n.nspname, c.relname, c.relkind = 'p', pg_get_userbyid(c.relowner), current_user,
			pg_has_role(c.relowner, 'USAGE'), has_schema_privilege(n.oid, 'CREATE')
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)`, statement.table).
			Scan(&x.Schema, &x.Table, &partitioned, &owner, &role, &owns, &mayCreate)
	})
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return x, fmt.Errorf("%w as %s in the database; it must exist before the service starts", errNoTable, statement.table)
	case err != nil:
		return x, err
	case partitioned:
		return x, refusef("%s.%s is partitioned, and only its partitions can be indexed concurrently; give a statement for each", x.Schema, x.Table)
	case !owns:
		return x, fmt.Errorf("only the owner of %s.%s, %q, may index it, and the role %q is not a member of that; connect as one with --db", x.Schema, x.Table, owner, role)
	case !mayCreate:
		return x, fmt.Errorf("the role %q lacks the privilege CREATE on the schema %q, which an index needs", role, x.Schema)
	}
	return x, nil
}

// buildIndex builds on a connection that bears the index's name, by which an undo finds it.
func (d *database) buildIndex(ctx context.Context, x ownIndex, sql string) error {
	statement, err := parseIndex(sql)
	if err != nil {
		return err
	}
	builder := *d
	builder.config = d.config.Copy()
	builder.config.RuntimeParams["application_name"] = x.Name
	conn, err := builder.connectToChange(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	kind := "INDEX"
	if statement.unique {
		kind = "UNIQUE INDEX"
	}
	// The extended protocol takes one statement only, whatever the text hides.
	create := fmt.Sprintf("CREATE %s CONCURRENTLY %s ON %s %s", kind, x.Name, pgx.Identifier{x.Schema, x.Table}.Sanitize(), statement.definition)
	if _, err := conn.PgConn().ExecParams(ctx, create, nil, nil, nil, nil).Close(); err != nil {
		return fmt.Errorf("build the index on %s.%s: %w", x.Schema, x.Table, err)
	}
	return nil
}

// dropIndex removes the index, valid or not. A build goes on after its client
// has died, and might make the index only after it was dropped, so that is ended first.
func (d *database) dropIndex(ctx context.Context, x ownIndex) error {
	conn, err := d.connectToChange(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	pooled, err := dsn.Pooled(ctx, conn.PgConn())
	if err != nil {
		return err
	}
	// A pooler's connections are others' too, so there only the statement is cancelled.
	const builders = ` FROM pg_stat_activity WHERE backend_type = 'client backend' AND (NOT $2 AND application_name = $1
		OR state = 'active' AND query ~ '^(CREATE|DROP) ' AND strpos(query, $1) > 0)`
	var refusal error
	ended, err := poll(ctx, builderPatience, func() (none bool, err error) {
		_, refusal = conn.Exec(ctx, `SELECT CASE WHEN NOT $2 AND application_name = $1
			THEN pg_terminate_backend(pid) ELSE pg_cancel_backend(pid) END`+builders, x.Name, pooled)
		err = conn.QueryRow(ctx, "SELECT count(*) = 0"+builders, x.Name, pooled).Scan(&none)
		return none || err != nil, err
	})
	if err == nil && !ended {
		err = fmt.Errorf("its build is still running: %w", cmp.Or(refusal, errors.New("it does not stop")))
	}
	if err == nil {
		err = execute(ctx, conn, x.dropStatement())
	}
	if err != nil {
		return fmt.Errorf("drop the index %s: %w", x.Name, err)
	}
	return nil
}

// verifyIndex checks after a trial that the index held throughout.
func (d *database) verifyIndex(ctx context.Context, x ownIndex) error {
	held, err := d.await(ctx, 0, "SELECT to_regclass($1) IS NOT NULL", pgx.Identifier{x.Schema, x.Name}.Sanitize())
	if err == nil && !held {
		err = fmt.Errorf("the index on %s.%s was gone after the trial; does the service create the table anew as it starts?", x.Schema, x.Table)
	}
	return err
}
