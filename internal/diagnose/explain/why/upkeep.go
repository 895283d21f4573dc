package why

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/units"
)

func deadRows(c cause.Cause) words {
	table := short(c.Object)
	w := words{evidence: say("%s has %s dead rows beside %s live ones, and reads must step over them.", table, units.Number(c.DeadRows), units.Number(c.Rows))}
	switch c.Variant {
	case cause.HeldBack:
		name, end, note := holder(*c.Holder)
		age := units.Count(float64(c.Holder.Transactions), "transaction")
		if c.Holder.Held > 0 {
			age = units.Millis(float64(c.Holder.Held.Milliseconds())) + " and " + age
		}
		w.evidence = append(w.evidence, fmt.Sprintf("Vacuum cannot remove them while %s keeps a snapshot that is %s old.", name, age))
		w.advice, w.notes = fmt.Sprintf("%s %s, then vacuum %s", end, name, table), []string{note}
	case cause.VacuumOff:
		w.evidence = append(w.evidence, "Autovacuum is off for it.")
		w.advice = "vacuum " + table + ", and turn autovacuum on"
	default:
		w.evidence = append(w.evidence, "No old snapshot was seen, so autovacuum is behind.")
		w.advice = "vacuum " + table + ", and have autovacuum do so sooner"
	}
	return w
}

// holder names what holds back vacuum, with the verb that ends it and what to know before.
func holder(h record.SnapshotHolder) (name, end, note string) {
	switch h.Kind {
	case "prepared":
		return "the prepared transaction " + h.Name, "commit or roll back", "Ask its transaction manager which is right; pg_prepared_xacts lists it."
	case "slot":
		return "the replication slot " + h.Name, "advance or drop", "Whatever reads from a dropped slot must be set up again."
	case "standby":
		return "the standby " + h.Name, "end the long query on", "Or turn hot_standby_feedback off there, which cancels such queries."
	}
	name = fmt.Sprintf("the transaction of %s (pid %d)", h.Name, h.PID)
	if h.Name == "" {
		name = fmt.Sprintf("the transaction of pid %d", h.PID)
	}
	note = "Check that the pid is still that session: ending it rolls its work back."
	if h.State == record.StateIdleTx {
		note += " It is idle, so idle_in_transaction_session_timeout would prevent the next."
	}
	return name, "end", note
}

func pendingList(c cause.Cause) words {
	w := words{
		evidence: say("Each search of the GIN index %s also reads its whole pending list, of %s.", c.Existing, units.Bytes(c.PendingBytes)),
		advice:   "turn fastupdate off for " + c.Existing + ", and empty its pending list",
		notes:    say("Each write then updates the index itself, and takes longer; a small gin_pending_list_limit is the middle way."),
	}
	if c.PendingBytes == 0 {
		w.evidence = []string{
			fmt.Sprintf("Each search of the GIN index %s also reads its whole pending list, which writes fill to %s.", c.Existing, units.Bytes(c.PendingLimitBytes)),
			"The list can be measured once the extension pgstattuple is installed.",
		}
	}
	return w
}

func staleStatistics(c cause.Cause) words {
	table := short(c.Object)
	w := words{
		evidence: say("%s of %s have changed since it was last analyzed, and it has %s, so the planner chooses by figures that no longer hold.", rows(c.ChangedRows), table, units.Number(c.Rows)),
		advice:   "analyze " + table,
	}
	if c.Variant == cause.NeverAnalyzed {
		w.evidence = say("%s has %s and was never analyzed, so the planner has no statistics to choose by.", table, rows(c.Rows))
	}
	if c.Existing != "" {
		w.evidence = append(w.evidence, "The plan passes over the index "+c.Existing+".")
	}
	if c.AutovacuumIsOff {
		w.notes = say("Autovacuum is off for it, so this will recur.")
	}
	return w
}
