package sqltext

import "strings"

// command handles the first keyword of a statement. Queries are left to clause.
func (d *describer) command(i int) {
	verb := strings.ToUpper(d.span[i].text)
	a := action{weight: weightCommand, at: i}
	switch next := d.at(i + 1); verb {
	case "BEGIN", "START":
		verb, a.weight = "BEGIN", weightControl
	case "COMMIT", "END":
		verb, a.weight, d.Ends = "COMMIT", weightControl, true
	case "ROLLBACK", "ABORT":
		verb, a.weight = "ROLLBACK", weightControl
		if d.at(d.seek(i, "to")).is("to") {
			a.suffix = "TO SAVEPOINT"
		} else {
			d.Ends = true
		}
	case "SET", "SAVEPOINT", "RELEASE", "WITH":
		a.weight = weightControl
	case "PREPARE":
		d.Ends = d.Ends || next.is("transaction")
	case "DISCARD":
		d.AdvisoryAll = d.AdvisoryAll || next.is("all")
	case "NOTIFY":
		d.Notify, a.weight, a.suffix = true, weightCall, next.name()
	case "LOCK":
		d.lockTable(&a, i+1, "LOCK TABLE")
	case "TRUNCATE":
		d.Writes = true
		d.lockTable(&a, i+1, verb)
	case "ALTER", "DROP":
		if next.is("table") {
			d.lockTable(&a, i+1, verb+" TABLE")
		}
	case "REFRESH":
		d.lockTable(&a, i+3, "REFRESH MATERIALIZED VIEW")
	case "CREATE":
		if index := d.seek(i, "index"); d.at(index).is("index") && !d.at(index+1).is("concurrently") {
			d.lockTable(&a, d.seek(index, "on")+1, "CREATE INDEX ON")
		}
	case "COPY":
		a.schema, a.table, _ = d.table(i + 1)
		if d.at(d.seek(i, "from")).is("from") {
			d.Writes, a.weight = true, weightWrite
		}
	case "CALL", "EXECUTE":
		_, a.suffix, _ = d.qualified(i + 1)
	}
	if a.verb = verb; a.prefix == "" {
		a.prefix = verb
	}
	d.offer(a)
}

func (d *describer) lockTable(a *action, tableAt int, prefix string) {
	d.LocksTable, a.weight, a.prefix = true, weightWideLock, prefix
	var next int
	a.schema, a.table, next = d.table(tableAt)
	for d.at(next).isMark(',') {
		_, _, next = d.table(next + 1)
	}
}

// call handles the functions that lock, notify or sleep.
func (d *describer) call(i int) {
	name := d.span[i].name()
	a := action{weight: weightCall, at: i, verb: "SELECT", prefix: "SELECT " + name}
	switch {
	case name == "pg_notify":
		d.Notify = true
	case strings.HasPrefix(name, "pg_sleep"):
		d.Sleeps, a.weight = true, weightRead
	case strings.HasPrefix(name, "pg_advisory_unlock"):
		d.AdvisoryUnlock, d.AdvisorySession = true, true
		d.AdvisoryAll = d.AdvisoryAll || strings.HasSuffix(name, "_all")
	case strings.HasPrefix(name, "pg_advisory_"), strings.HasPrefix(name, "pg_try_advisory_"):
		d.AdvisoryLock, a.weight = true, weightWideLock
		d.AdvisorySession = d.AdvisorySession || !strings.Contains(name, "_xact_")
		d.AdvisoryTry = strings.HasPrefix(name, "pg_try_")
		d.AdvisoryShared = strings.HasSuffix(name, "_shared")
	default:
		return
	}
	d.offer(a)
}
