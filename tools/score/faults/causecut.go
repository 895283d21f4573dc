package faults

import (
	"context"
	"fmt"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

// wideQueue is a job queue without SKIP LOCKED, whose 37 columns push the locking
// clause past the 1,024 bytes that the server shows.
func wideQueue(d *draw) Case {
	t, work := d.table(), d.millis(25, 45)
	setup, columns := t.counters(), []string{t.in(`"@"."id"`), t.in(`"@"."n"`)}
	for i := len(columns); i < 37; i++ {
		name := fmt.Sprintf("%s_%d", d.pick("delivery_note", "retry_policy", "billing_code"), i)
		setup += t.in(`ALTER TABLE @ ADD ` + name + ` text;`)
		columns = append(columns, t.in(`"@"."`+name+`"`))
	}
	form := func(locking string) Form {
		next := t.in(`SELECT ` + strings.Join(columns, ", ") + ` FROM "@" ORDER BY "@"."id" ASC LIMIT 1 ` + locking)
		finish := sequence(pause(work), execOwn(t.in(`DELETE FROM @ WHERE id = $1`)), t.insert())
		return Form{Pool: roomy, handle: transaction(func(ctx context.Context, r request) error {
			fields := make([]any, len(columns)) // a nil skips its column
			fields[0] = &r.id
			if err := r.db.QueryRow(ctx, next).Scan(fields...); err != nil {
				return err
			}
			return finish(ctx, r)
		})}
	}
	cause := t.cause(result.NoSkipLocked, `SKIP LOCKED`)
	cause.NoIndex = true
	return Case{
		Truth: Truth{Limit: result.RowLock, Object: t.object(), Inside: true}, Setup: setup,
		Broken: form("FOR UPDATE"), Fixed: form("FOR UPDATE SKIP LOCKED"),
	}.because(Reader, cause)
}

func cutWithTap(d *draw) Case {
	c := wideQueue(d)
	c.Tap = true
	return c.named("cause-cut-tap", "a queue's FOR UPDATE is past the end of the sampled text, and the tap has it")
}

func cutWithStatements(d *draw) Case {
	c := wideQueue(d)
	c.Settings = map[string]string{"shared_preload_libraries": "pg_stat_statements"}
	c.AdminSQL = `CREATE EXTENSION pg_stat_statements`
	return c.named("cause-cut-statements", "a queue's FOR UPDATE is past the end of the sampled text, and pg_stat_statements has it")
}

func cutWithNeither(d *draw) Case {
	c := wideQueue(d)
	c.Truth.Cause.Cut = true
	return c.named("cause-cut-unknown", "a queue's FOR UPDATE is past the end of the sampled text, and nothing has it")
}
