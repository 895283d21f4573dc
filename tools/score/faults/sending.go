package faults

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// values gives a statement's values for the request's own row.
type values func(id int64) []any

func own(id int64) []any { return []any{id} }

// inlined writes the values into the text, as psycopg2 does. format is fmt's.
func inlined(format string, v values) step {
	return func(ctx context.Context, r request) error { return exec(fmt.Sprintf(format, v(r.id)...))(ctx, r) }
}

// unnamed binds the values to a statement that is parsed and planned each time.
func unnamed(sql string, v values) step {
	return func(ctx context.Context, r request) error {
		return exec(sql, append([]any{pgx.QueryExecModeExec}, v(r.id)...)...)(ctx, r)
	}
}

// prepared binds them to one that each connection parses once.
func prepared(sql string, v values) step {
	return func(ctx context.Context, r request) error { return exec(sql, v(r.id)...)(ctx, r) }
}
