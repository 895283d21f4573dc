package page

import (
	"cmp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// These bound the page's size. The JSON has everything.
const (
	maxEdges        = 8
	maxTransactions = 5
	maxAnatomySteps = 60
	maxStatements   = 15
)

type edge struct {
	result.Blocking
	Waiting, Queues string
}

// Blocking shows who waits for whom at the top step.
func Blocking(r *result.Result) Section {
	s := Section{
		ID: "blocking", Link: "Blocking", Title: "Who blocks whom",
		Lead:    view.Join(" ", "Means", view.AtTop(r)) + ". The holder's latest statement need not be the one that took the lock.",
		Missing: needs(r, "No backend was seen to wait for a lock at the top step."),
	}
	var edges []edge
	for _, b := range view.First(view.MergedBlocking(r), maxEdges) {
		b.WaitingStatement, b.HolderStatement = shortSQL(b.WaitingStatement), shortSQL(b.HolderStatement)
		e := edge{Blocking: b.Blocking, Waiting: units.Count(b.Waiters, "backend")}
		if len(b.Each) > 1 {
			each := make([]string, len(b.Each))
			for i, waiters := range b.Each {
				each[i] = units.Number(waiters)
			}
			e.Queues = ", in queues of " + strings.Join(each, " and ")
		}
		edges = append(edges, e)
	}
	if len(edges) > 0 {
		s.add(block{"edges", edges})
	}
	return s
}

// Anatomy draws each kind of transaction as a timeline, with its locks' spans shaded.
func Anatomy(r *result.Result) Section {
	s := Section{
		ID: "anatomy", Link: "Anatomy", Title: "Anatomy of a transaction",
		Missing: "Add `--tap :6433` and point the service's database address at it, to see every statement and how long each lock is held.",
	}
	if r.Tap == nil {
		return s
	}
	if len(r.Tap.Transactions) == 0 {
		s.Missing = "No transaction passed through the tap. Point the service's database address at it."
		return s
	}
	s.Lead = view.TapSummary(r) + " " + view.AnatomySource(r)
	var lone chart.Bars
	for _, g := range view.TransactionGroups(r, maxTransactions) {
		for _, tx := range g.Items {
			// One statement has no anatomy, and needs no chart to itself.
			if len(tx.Steps) == 1 && len(tx.Locks) == 0 && len(r.Tap.Transactions) > 1 {
				bars := transactionChart(tx)
				bars.Rows[0].Detail = view.Join(" · ", g.Request, view.TransactionTitle(r, tx), bars.Rows[0].Detail)
				lone.Rows = append(lone.Rows, bars.Rows[0])
				for _, key := range bars.Legend {
					addKey(&lone, key.Name, key.Color)
				}
				continue
			}
			s.add(heading(view.Join(" · ", g.Request, view.TransactionTitle(r, tx))), transactionChart(tx))
			if more := len(tx.Steps) - maxAnatomySteps; more > 0 {
				s.add(hint("`result.json` has " + units.Count(float64(more), "more statement") + "."))
			}
		}
	}
	if len(lone.Rows) > 0 {
		s.add(heading("Transactions of one statement"), lone)
	}
	return s
}

func transactionChart(tx result.Transaction) chart.Bars {
	bars := chart.Bars{Format: axisMillis}
	var at float64
	omitted := waitsToOmit(tx)
	for _, step := range view.First(tx.Steps, maxAnatomySteps) {
		row := chart.Row{Label: view.Shorten(view.Folded(step), maxSQLChars), Code: true, Detail: view.From(step.Code)}
		server, serverColor := "in the database", chart.Blue
		if step.Commit {
			server, serverColor = "commit", partColor(result.PartCommit)
		}
		if len(omitted) > 0 && step.LockWaitMS > 0 {
			row.Detail = view.Join(", ", row.Detail, "and "+units.Millis(step.LockWaitMS)+" waiting for a lock, not drawn")
			step.LockWaitMS = 0
		}
		from := at
		for _, part := range []struct {
			name  string
			ms    float64
			color chart.Color
		}{
			{"in the service", step.GapMS, partColor(result.PartIdleTx)},
			{result.PartPooler, step.PoolerWaitMS, partColor(result.PartPooler)},
			{"waiting for a lock", step.LockWaitMS, partColor(result.PartRowLock)},
			{server, step.ServerMS, serverColor},
			{"the tap's delay", step.DelayMS, chart.Grey},
		} {
			if part.ms > 0 {
				text := tip(part.name+": "+units.Millis(part.ms), shortSQL(step.Text))
				row.Bars = append(row.Bars, chart.Span{From: at, To: at + part.ms, Color: part.color, Tip: text})
				addKey(&bars, part.name, part.color)
				at += part.ms
			}
		}
		row.Value = units.Millis(at - from)
		bars.Rows = append(bars.Rows, row)
	}
	for _, lock := range tx.Locks {
		span := chart.Span{From: omitted.closeUp(lock.FromMS), To: omitted.closeUp(lock.ToMS), Color: chart.Vermilion, Tip: view.Held(lock)}
		row := chart.Row{Label: view.Lock(lock), Value: units.Millis(lock.ToMS - lock.FromMS), Strong: true, Whiskers: []chart.Span{span}}
		row.Detail = view.SameKey(lock)
		bars.Rows, bars.Bands = append(bars.Rows, row), append(bars.Bands, span)
	}
	if len(tx.Locks) > 0 {
		bars.Legend = append(bars.Legend, chart.Key{Name: "a lock is held", Color: chart.Vermilion, Shape: chart.Shade})
	}
	return bars
}

// omissions are stretches left out of a timeline.
type omissions []chart.Span

// waitsToOmit returns the lock waits if they take most of the transaction.
// Drawn, they would squeeze the part that causes them into a sliver.
func waitsToOmit(tx result.Transaction) omissions {
	var waits omissions
	var at, waited float64
	for _, step := range tx.Steps {
		at += step.GapMS + step.PoolerWaitMS
		waits = append(waits, chart.Span{From: at, To: at + step.LockWaitMS})
		at += step.LockWaitMS + step.ServerMS + step.DelayMS
		waited += step.LockWaitMS
	}
	if waited > at/2 {
		return waits
	}
	return nil
}

// closeUp is where a time falls once the omissions are taken out.
func (o omissions) closeUp(ms float64) float64 {
	place := ms
	for _, span := range o {
		place -= max(min(ms, span.To)-span.From, 0)
	}
	return place
}

// Statements draws the statements that take the most time.
func Statements(r *result.Result) Section {
	s := Section{
		ID: "statements", Link: "Statements", Title: "Top statements",
		Lead:    "Time per " + view.Work(r) + ". " + view.StatementsSource(r),
		Missing: needs(r, "No statement was seen. Check that `--db` names the service's database, and that its role has `pg_monitor`."),
	}
	var bars chart.Bars
	for _, g := range view.StatementGroups(r, maxStatements) {
		first := len(bars.Rows)
		addStatements(&bars, g.Items)
		bars.Rows[first].Heading = g.Request
	}
	if len(bars.Rows) > 0 {
		s.add(bars)
	}
	return s
}

func addStatements(bars *chart.Bars, statements []result.Statement) {
	for _, st := range statements {
		row := chart.Row{Label: shortSQL(st.Text), Code: true, Value: units.Millis(st.MSPerRequest)}
		row.Detail = "from " + cmp.Or(st.Source, "samples")
		if st.CallsPerRequest > 0 {
			row.Detail = units.Count(st.CallsPerRequest, "call") + ", " + row.Detail
		}
		row.Detail = view.Join(" · ", view.Whereabouts(st), row.Detail)
		running := st.MSPerRequest - st.LockMSPerRequest
		row.Stack(running, chart.Blue, "running: "+units.Millis(running))
		addKey(bars, "running", chart.Blue)
		if st.LockMSPerRequest > 0 {
			row.Stack(st.LockMSPerRequest, chart.Vermilion, "waiting for a lock: "+units.Millis(st.LockMSPerRequest))
			addKey(bars, "waiting for a lock", chart.Vermilion)
		}
		bars.Rows = append(bars.Rows, row)
	}
}
