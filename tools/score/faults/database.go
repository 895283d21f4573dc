package faults

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

func databaseCPU(finding result.FindingKind) Truth {
	return Truth{Limit: result.DBCPU, Findings: kinds(finding)}
}

func seqScan(d *draw) Case {
	t := d.table()
	form := Form{Pool: d.between(8, 20), handle: execOwn(t.in(`SELECT id FROM @ WHERE n = $1`))}
	return Case{
		Name:        "db-seq-scan",
		Description: "looks a row up by a column that has no index",
		Truth:       databaseCPU(result.SeqScan),
		Setup:       t.filled(d.between(100_000, 150_000)),
		RepairSQL:   t.in(`CREATE INDEX ON @ (n)`),
		Broken:      form,
		Fixed:       form,
	}
}

// digest keeps a backend on a core, for about a microsecond a round. Its series
// stays within work_mem, and it reads no table.
func digest(rounds int) step {
	return exec(`SELECT max(md5(g::text)) FROM generate_series(1, $1::int) g`, rounds)
}

func heavyStatement(d *draw) Case {
	t, pool := d.table(), d.between(8, 20)
	return Case{
		Name:        "db-heavy-statement",
		Description: "works a figure out in the database each time, where it could be stored",
		Truth:       databaseCPU(result.SlowStatement),
		Setup:       t.counters(),
		Broken:      Form{Pool: pool, handle: digest(d.between(25_000, 45_000))},
		Fixed:       Form{Pool: pool, handle: t.readOwn()},
	}
}

func tempSpill(d *draw) Case {
	t, rows := d.table(), d.between(30_000, 50_000)
	form := Form{
		Pool:   d.between(8, 20),
		handle: exec(t.in(`SELECT id FROM @ ORDER BY hashint8(n) OFFSET $1 LIMIT 1`), rows/10),
	}
	return Case{
		Name:        "db-temp-spill",
		Description: "sorts a whole table for one page, with too little work_mem",
		Truth:       databaseCPU(result.TempSpill),
		Setup:       t.filled(rows),
		RoleOptions: []string{"SET work_mem = '64kB'"},
		RepairSQL:   t.in(`CREATE INDEX ON @ (hashint8(n))`),
		Broken:      form,
		Fixed:       form,
	}
}

// commitFlush needs its pool: commits that wait together share one flush, so
// with a connection for every user slow flushes cost time but cap nothing. The
// flush explains all of each connection's hold, and the fix leaves the pool alone.
func commitFlush(d *draw) Case {
	t, flush := d.table(), d.millis(12, 18)
	form := Form{Pool: 4, handle: sequence(pause(15*time.Millisecond), holding(repeat(d.between(3, 4), t.insert())))}
	return Case{
		Name:              "wal-flush",
		Description:       "commits each of several inserts on its own, to a slow disk",
		Truth:             Truth{Limit: result.WALFlush},
		Setup:             t.log(),
		RoleOptions:       slowCommits(flush),
		RepairRoleOptions: []string{"SET synchronous_commit = off"},
		Broken:            form,
		Fixed:             form,
	}
}
