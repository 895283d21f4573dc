package why

import (
	"cmp"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/units"
)

func jit(c cause.Cause) words {
	how := "compiles"
	if c.Optimized {
		how = "compiles and optimizes"
	}
	w := words{
		evidence: say("The plan's estimated cost is over jit_above_cost, so the server %s %s at every call, and keeps none.", how, units.Count(float64(c.Functions), "function")),
		advice:   "turn JIT off",
	}
	if c.Role != "" {
		w.advice, w.notes = w.advice+" for the role "+c.Role, say("The setting reaches new connections only.")
	}
	return w
}

func planning(c cause.Cause) words {
	const prepare = "prepare the statement once on each connection, so that its plan is kept"
	switch c.Variant {
	case cause.Unpruned:
		w := words{
			evidence: say("%s is partitioned by %s, which the statement does not narrow, so each call plans and visits %s.", short(c.Object), c.PartitionKey, units.Count(float64(c.Tables), "partition")),
			advice:   fmt.Sprintf("add a condition on the bare partition key of %s, %s, or use fewer partitions", short(c.Object), c.PartitionKey),
		}
		if c.PlanningMS > 0 {
			w.evidence = append(w.evidence, fmt.Sprintf("Planning alone takes %s.", units.Millis(c.PlanningMS)))
		}
		return w
	case cause.ManyJoins:
		w := words{
			evidence: say("The statement joins %d tables, whose order is searched for at each call.", c.Tables),
			advice:   prepare + ", or join fewer tables",
			notes:    say("With join_collapse_limit = 1 the planner keeps the order as written, for every statement that it is set for."),
		}
		if c.PlanningMS > 0 {
			w.evidence = append(w.evidence, fmt.Sprintf("Planning alone takes %s.", units.Millis(c.PlanningMS)))
		}
		return w
	}
	return words{evidence: say("Planning the statement takes %s.", units.Millis(c.PlanningMS)), advice: prepare}
}

func rowSecurity(c cause.Cause) words {
	table := short(c.Object)
	switch c.Variant {
	case cause.PolicyColumn:
		return words{
			evidence: say("%s, as no index serves the condition that the policy %s adds.", readWhole(c), c.Name),
			advice:   addIndex(c), notes: indexNotes(c),
		}
	case cause.PolicyBarrier:
		return words{
			evidence: say("Under row security, a condition that is not leakproof must wait for the policy %s, so no index of %s (%s) can serve the one on %s.", c.Name, table, rows(c.Rows), c.Expression),
			advice:   "search " + table + " in a SECURITY DEFINER function that applies the policy's condition itself, or compare a stored column with =",
		}
	}
	w := words{
		evidence: say("The policy %s runs %s for each row of %s that is read, of %s.", c.Name, cmp.Or(c.Function, "a subquery"), table, units.Number(c.Rows)),
		advice:   fmt.Sprintf("rewrite the policy %s on %s to compare an indexed column with what is worked out once, as in column IN (SELECT …)", c.Name, table),
	}
	if c.Expression != "" {
		w.advice = fmt.Sprintf("have the policy %s on %s call %s once a statement, as (SELECT %s)", c.Name, table, c.Function, c.Expression)
	}
	if c.Index != nil {
		w.advice, w.notes = w.advice+", and "+addIndex(c), indexNotes(c)
	}
	return w
}

func foreignKey(c cause.Cause) words {
	return words{
		evidence: say("%s: the foreign key %s has no index, and is checked for each row of %s that is deleted or whose key changes.", readWhole(c), c.Name, short(c.Other)),
		advice:   addIndex(c), notes: indexNotes(c),
	}
}

func trigger(c cause.Cause) words {
	w := words{
		evidence: say("The write itself is cheap, but fires the trigger %s on %s, which runs %s.", c.Name, short(c.Object), c.Function),
		advice:   fmt.Sprintf("make the trigger %s cheaper, or move its work out of the request", c.Name),
		notes:    say("EXPLAIN ANALYZE, in a transaction that you roll back, gives each trigger's time."),
	}
	switch c.Variant {
	case cause.TriggerScans:
		w.evidence = append(w.evidence, fmt.Sprintf("That function names %s, which is read from end to end %s times a second, at %s a scan.", short(c.Other), units.Number(c.ScansPerSecond), rows(c.OtherRows)))
		w.advice = fmt.Sprintf("stop the trigger %s reading all of %s: index what %s looks up, or have it apply only the change", c.Name, short(c.Other), c.Function)
	case cause.TriggerWrites:
		w.evidence = append(w.evidence, fmt.Sprintf("That function names %s, where about %s are written for each row written here.", short(c.Other), rows(c.OtherRows)))
	}
	return w
}

func largeResult(c cause.Cause) words {
	size := rows(c.ResultRows)
	switch {
	case c.ResultRows == 0:
		size = units.Bytes(c.ResultBytes)
	case c.ResultBytes > 0:
		size += " (" + units.Bytes(c.ResultBytes) + ")"
	}
	w := words{
		evidence: say("One call returns about %s, which the service must decode; it uses %s of CPU for each request.", size, units.Millis(c.ServiceCPUMS)),
		advice:   "fetch fewer rows: filter, aggregate or LIMIT in SQL instead of in the service",
	}
	if c.Variant == cause.WideRows {
		w.advice = "fetch only the columns that the request uses"
	}
	return w
}
