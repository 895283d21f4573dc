package cause

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// deadRows finds a read that steps over enough dead rows to explain its time.
// It is decisive when they are so many that no index should be offered instead.
func (x *exam) deadRows(r *read) (causes []Cause, decisive bool) {
	dead := float64(r.Table.DeadRows)
	if dead < marks.TinyTableRows {
		return nil, false
	}
	share, holder := dead/(dead+access.Rows(r.Table)), x.holder()
	met, part := dead*r.loops(), share
	if !r.whole {
		// An index scan marks the entries of rows that nobody can see any more, and skips them from then on.
		if holder == nil && share < marks.MostlyDead {
			return nil, false
		}
		met, part = x.deadMetByIndex(r)*r.loops(), 1
	}
	if part < marks.Half || met < marks.FewMatches || met*marks.RowMS.High < marks.Much*x.CallMS {
		return nil, false
	}
	c := x.of(r, result.DeadRows, VacuumBehind, scaled(marks.Mended, part))
	// Without a plan, a table of little else and a snapshot that keeps it so leave no doubt.
	c.Suspected = r.Scan == nil && (holder == nil && !r.whole || share < marks.MostlyDead) || !r.whole && holder == nil
	c.SQL = []string{"VACUUM (ANALYZE) " + r.Table.SQL + ";"}
	tables := []string{r.Table.SQL}
	if r.Table.PartitionKey != "" { // a parent takes no storage options
		tables = slices.Sorted(maps.Values(r.Table.Leaves))
	}
	switch {
	case holder != nil:
		c.Variant, c.Holder, c.SQL = HeldBack, holder, append(release(*holder), c.SQL...)
	case x.Settings["autovacuum"] == "off":
		c.Variant, c.SQL = VacuumOff, append(c.SQL, "ALTER SYSTEM SET autovacuum = on;", "SELECT pg_reload_conf();")
	case r.Table.AutovacuumIsOff:
		c.Variant = VacuumOff
		for _, table := range tables {
			c.SQL = append(c.SQL, "ALTER TABLE "+table+" RESET (autovacuum_enabled);")
		}
	default:
		for _, table := range tables {
			c.SQL = append(c.SQL, "ALTER TABLE "+table+" SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);")
		}
	}
	return []Cause{c}, share >= marks.MostlyDead || r.Size < marks.TinyTableRows
}

// deadMetByIndex is how many dead rows an index scan passes. A queue's lie before
// its first live row. A lookup by key meets only the old versions of that key.
func (x *exam) deadMetByIndex(r *read) float64 {
	dead := float64(r.Table.DeadRows)
	_, pinpointed := index.Pinpoints(r.Read)
	switch {
	case r.Limited && len(r.Order) > 0 && r.via == nil && (!pinpointed || r.kept.Value >= marks.Negligible):
		return dead
	case pinpointed && r.kept.Value*r.Size <= 1 && x.counted() && x.usageOf(r.Table).Updates == 0:
		return 0
	}
	return dead * min(r.wanted/max(r.Size, 1), 1)
}

// holder is the oldest snapshot, if it is older than a request's.
func (e Evidence) holder() *record.SnapshotHolder {
	for _, h := range e.Catalogue.Holders {
		if h.Held.Seconds() >= marks.OldSnapshotSeconds || h.Transactions >= marks.OldSnapshotTransactions || h.Kind == "prepared" {
			return &h
		}
	}
	return nil
}

// release is the SQL that ends a snapshot, where this server can. How a prepared
// transaction should end is not known, and a slot that is in use is left alone.
func release(h record.SnapshotHolder) []string {
	name := "'" + strings.ReplaceAll(h.Name, "'", "''") + "'"
	switch h.Kind {
	case "transaction":
		// The pid may be another session's by the time that this is run.
		still := fmt.Sprintf("xact_start < now() - interval '%d seconds'", int(h.Held.Seconds()))
		if h.Held < time.Second {
			still = "xact_start IS NOT NULL"
		}
		return []string{fmt.Sprintf("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE pid = %d AND %s;", h.PID, still)}
	case "slot":
		return []string{"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = " + name + " AND NOT active;"}
	}
	return nil
}
