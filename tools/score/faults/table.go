package faults

import (
	"fmt"
	"strings"
	"time"
)

const (
	// tableRows is far above the requests in flight, so their own rows never collide.
	tableRows = 1000
	// hotID is the row that every request wants.
	hotID = 7
)

// table is a drawn table name. Its methods give the statements that cases share.
type table string

func (t table) object() string { return "public." + string(t) }

// in puts the table's name in place of each @ of text.
func (t table) in(text string) string { return strings.ReplaceAll(text, "@", string(t)) }

// counters creates the table with tableRows rows.
func (t table) counters() string { return t.filled(tableRows) }

func (t table) filled(rows int) string {
	return t.in(fmt.Sprintf(`
		CREATE TABLE @ (id bigserial PRIMARY KEY, n bigint NOT NULL DEFAULT 0);
		INSERT INTO @ (n) SELECT g FROM generate_series(1, %d) g;
		ANALYZE @;`, rows))
}

// log creates the table empty, for appending.
func (t table) log() string {
	return t.in(`CREATE TABLE @ (id bigserial PRIMARY KEY, n bigint NOT NULL);`)
}

const (
	selectRow = `SELECT n FROM @ WHERE id = $1`
	updateRow = `UPDATE @ SET n = n + 1 WHERE id = $1`
)

func (t table) readHot() step   { return exec(t.in(selectRow), hotID) }
func (t table) lockHot() step   { return exec(t.in(selectRow+` FOR UPDATE`), hotID) }
func (t table) updateHot() step { return exec(t.in(updateRow), hotID) }
func (t table) readOwn() step   { return execOwn(t.in(selectRow)) }
func (t table) updateOwn() step { return execOwn(t.in(updateRow)) }
func (t table) insert() step    { return execOwn(t.in(`INSERT INTO @ (n) VALUES ($1)`)) }

// slowRead keeps a backend busy for d without using a core.
func (t table) slowRead(d time.Duration) step {
	return execOwn(t.in(`SELECT n, pg_sleep($2) FROM @ WHERE id = $1`), d.Seconds())
}
