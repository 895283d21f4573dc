package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/result"
)

func countForPaging(d *draw) Case {
	t := d.table()
	page := execOwn(t.in(`SELECT id, title FROM @ WHERE visible AND id >= $1 ORDER BY id LIMIT 20`))
	count := exec(t.in(`SELECT count(*) FROM @ WHERE visible = $1`), true)
	c := d.costly(Reader, t.listings(d.rows(90_000, 120_000)), sequence(count, page), beyondIndexes(`estimat|(drop|cache|skip|keep|store).*\bcount`))
	c.Fixed.handle = page
	return c.named("cause-count", "counts most of a table for each page")
}

func deepOffset(d *draw) Case {
	t, rows := d.table(), d.rows(90_000, 120_000)
	deep := func(id int64) []any { return []any{int64(rows*3/4) + id} }
	c := d.costly(Reader, t.listings(rows), inlined(t.in(`SELECT id, title FROM @ ORDER BY id LIMIT 20 OFFSET %d`), deep),
		beyondIndexes(`keyset|cursor|\bseek|by key|last (row|key|id|value)`))
	c.Fixed.handle = inlined(t.in(`SELECT id, title FROM @ WHERE id > %d ORDER BY id LIMIT 20`), deep)
	return c.named("cause-deep-offset", "skips most of a table to reach a late page")
}

// twoScansOneIndex has two statements of one cost, so that mending either alone
// could only double the throughput.
func twoScansOneIndex(d *draw) Case {
	m := d.mix(2, flatOut)
	t, share := m.table(), d.between(30, 40)
	m.setup += t.listings(d.rows(100_000, 130_000))
	m.add(share, "GET mine", execOwn(t.in(byOwner)))
	m.add(share, "GET worth", execOwn(t.in(`SELECT sum(price) FROM @ WHERE owner_id = $1`)))
	cause := t.lacksIndex("owner_id")
	cause.LeastPromise = 3
	c := m.build(d.between(8, 14), Truth{Limit: result.DBCPU}).because(Reader, cause)
	c.RepairSQL = t.in(indexByOwner)
	return c.named("cause-two-scans", "two statements scan one table for want of the same index")
}

// scansByOwner is the plainest cause, to which other cases add their point.
func scansByOwner(d *draw, t table, watcher Watcher, handle step) Case {
	c := d.costly(watcher, t.listings(d.rows(90_000, 120_000)), handle, t.lacksIndex("owner_id"))
	c.RepairSQL = t.in(indexByOwner)
	return c
}

func scanUnprivileged(d *draw) Case {
	t := d.table()
	c := scansByOwner(d, t, Monitor, execOwn(t.in(byOwner)))
	c.Truth.Cause.Index, c.Truth.Cause.Fix = "", "index"
	return c.named("cause-scan-unprivileged", "a missing index, watched by a role that can read no plan")
}

// tagged runs a cheap statement from one place in the code, and a scan from
// another. The comments are formats for the request's number.
func tagged(d *draw, watcher Watcher, cheapComment, scanComment, code string) Case {
	t := d.table()
	twice := func(id int64) []any { return []any{id, id} }
	c := scansByOwner(d, t, watcher, sequence(
		inlined(t.in(`SELECT title FROM @ WHERE id = %d `)+cheapComment, twice),
		inlined(t.in(`SELECT id, title, price FROM @ WHERE owner_id = %d `)+scanComment, twice)))
	c.Truth.Cause.Code = code
	return c
}

func taggedBySQLCommenter(d *draw) Case {
	const comment = `/*controller='%[1]s',db_driver='psycopg2',framework='django%%%%3A4.2.9',route='%[1]s/%%%%3Cint%%%%3Apk%%%%3E/',traceparent='00-%%032x-00f067aa0ba902b7-01'*/`
	view := d.pick(tableNouns...) + "_by_owner"
	return tagged(d, Reader, fmt.Sprintf(comment, "banner"), fmt.Sprintf(comment, view), view).
		named("cause-tags-sqlcommenter", "a scan whose comment names its view and route, and a trace that differs each time")
}

func taggedByRails(d *draw) Case {
	const comment = "/*application:Shop,controller:%s,action:index,line:/app/%s:in `load',request_id:%%08x*/"
	noun := d.pick(tableNouns...)
	place := fmt.Sprintf("models/%s.rb:%d", noun, d.between(12, 240))
	return tagged(d, Owner, fmt.Sprintf(comment, noun, "helpers/banner.rb:7"), fmt.Sprintf(comment, noun, place), regexp.QuoteMeta(place[len("models/"):])+`\b`).
		named("cause-tags-rails", "a scan whose comment names its file and line, in the controller of a cheap statement")
}

// rendered maps every row to an object and encodes them all, as a serializer does.
func rendered(sql string, args ...any) step {
	return func(ctx context.Context, r request) error {
		rows, _ := r.pool.Query(ctx, sql, args...) // CollectRows returns its error
		objects, err := pgx.CollectRows(rows, pgx.RowToMap)
		if err != nil {
			return err
		}
		encoder := json.NewEncoder(io.Discard)
		encoder.SetIndent("", "  ")
		return encoder.Encode(objects)
	}
}

func largeResult(d *draw) Case {
	t := d.table()
	all := t.in(`SELECT id, owner_id, visible, title, price FROM @ WHERE visible = $1 ORDER BY id`)
	cause := beyondIndexes(`limit|pagina|\bpage|fewer|fetch (less|only)`)
	cause.Kinds = kinds(result.LargeResult)
	c := d.costly(Reader, t.listings(d.rows(2000, 3000)), rendered(all, true), cause)
	c.Truth.Limit, c.Truth.Also = result.Service, result.HostCPU
	// With more users sharing the cores, one page could take most of a step.
	c.Load.Users, c.Load.Duration = []int{1, 8}, 1800*time.Millisecond
	c.Fixed.handle = rendered(all+` LIMIT 50`, true)
	return c.named("cause-large-result", "fetches and encodes thousands of rows for one page")
}
