package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/proof"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// evidence says what was seen of the limit.
func (c Case) evidence(r model.Rung) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	db, top := c.Top.DB, load(c.Top)
	switch {
	case r.Sign == resource.Queued:
		lines = c.lockEvidence(c.queue())
	case r.Sign == resource.Polled:
		add("A failed try waits in the service, so the database shows no queue.")
	case r.Sign == resource.Slowing:
		add("This is inferred, as the server's CPU time cannot be read from here: %s were running or waiting for a core.", count(db.Parts[result.PartCPU], "backend"))
	case r.Kind == resource.Pooler:
		add("%s", c.poolerEvidence(r))
	case r.Is(model.Cores):
		lines = c.coreEvidence(r)
	case r.Sign == resource.HeldIdle:
		add("At %s the server sees them idle between statements, but each serves one request after another without rest.", top)
	case r.Kind == resource.Pool && r.Sign != resource.LockedUp:
		add("At %s, %s were busy on average, and %s queued in the service.", top, count(db.Busy+c.Top.Connections.Chores, "backend"),
			count(max(c.Top.Present-r.Free(), 0), "request"))
	case r.Kind == resource.ConnectionLimit && c.Top.FailedShare > 0:
		add("At %s requests failed: %s.", top, commonestError(c.Top))
	case r.Sign == resource.OneSlot:
		add("%s get no more done than one: %s at once.", top, count(c.Top.Rate*c.Weighted(r.LoneMS).Sum()/1000, "request"))
	case r.Sign == resource.ConnectsInTurn:
		add("At %s no more connections are open at once than with one.", top)
	case r.Sign == resource.OneBackend:
		add("One backend is busy nearly all the time, and never two.")
	case r.Sign == resource.EvenlySpaced:
		add("Replies come evenly spaced, never two close together, as they do after a turnstile.")
	case r.Kind == resource.Workers:
		add("At %s, %s queued outside the database, and %s of %s were busy.", top, count(c.Queueing(), "request"),
			units.Number(math.Round(db.Busy*10)/10), whole(c.Top.Connections.Open(), "connection"))
		if c.Refusing() {
			add("It sheds the excess: %s.", commonestError(c.Top))
		}
	case slices.Contains([]result.Limit{result.WALFlush, result.DBIO, result.DBInternal}, r.Limit):
		_, share := db.Parts.Most()
		add("At %s, %s of the service's time in the database went to it, most of all to %s.", top, units.Percent(share), db.Waits.Top())
	}
	if commit := c.Mean(func(class *study.Class) float64 { return class.DB.Parts[result.PartCommit] }); c.WaitsForStandby() &&
		r.Costs&(model.Hold|model.Connection) != 0 && commit >= marks.Much*r.MeanMS(r.Mix) {
		add("Each commit waits for %s.", cmp.Or(strings.Join(c.SynchronousStandbys(), " or "), "a synchronous standby"))
	}
	if r.Limit == result.Connecting {
		add("%s", c.churnEvidence())
	}
	if class := c.user(r); class != nil && r.Source == model.Derived && r.Stretch > 0 && c.culprit(r) == "" {
		add("With one user, the hold is about %s.", units.Millis(r.LoneMS[class.Name]))
	}
	for _, other := range c.Judgement.Rank() {
		if other.ID != r.ID && other.Sure >= marks.Half && other.Symptom >= marks.Half {
			add("Also full, but only as a symptom: %s.", c.words(model.Rung{Resource: other.Resource, Mix: r.Mix}).label)
		}
	}
	if name, fromMS, toMS, share := c.TimingGrowth(); share >= marks.Much && r.Node == model.Service {
		add("The service's own Server-Timing agrees: %q grows from %s to %s, which is %s of the added time.",
			name, units.Millis(fromMS), units.Millis(toMS), units.Percent(min(share, 1)))
	}
	return lines
}

func (c Case) lockEvidence(q *study.LockQueue) []string {
	evidence := []string{
		fmt.Sprintf("At %s, %s waited for it on average, and at least one did %s of the time.",
			load(c.Top), count(q.Waiters, "backend"), units.Percent(min(q.Contended, 1))),
		"They wait in " + c.quote(q.Statements.Top()) + ".",
	}
	if state, share := q.HolderStates.Most(); share > 0 {
		doing := "is running"
		if state != record.StateActive {
			doing = "is waiting for its client, after"
		}
		evidence = append(evidence, fmt.Sprintf("In %s of samples the holder %s %s.", units.Percent(share), doing, c.quote(q.HolderStatements.Top())))
	}
	if q.TupleModes.Top() == "AccessShareLock" {
		evidence = append(evidence, "The wait is a foreign-key check: the row is the parent of what they write.")
	}
	return evidence
}

// coreEvidence gives the host's books.
func (c Case) coreEvidence(r model.Rung) []string {
	books := c.Top.CPU
	if remote := c.Top.Remote(r.Node); books == nil || remote != nil && r.Kind != resource.HostCores {
		return append([]string{fmt.Sprintf("Its endpoint shows %s of %s in use at %s.", units.Percent(r.Full), count(r.Capacity, "core"), load(c.Top))}, c.topStatement(r)...)
	}
	users := facts.Tally[string]{
		c.serverName(): books.Database.InUse() - books.Background.Sum(), "the service": books.Service.InUse(),
		"the generator": books.Generator(), "no process in sight": books.Unaccounted,
	}
	for name, used := range books.Background {
		users["the database for "+name] += used
	}
	for name, used := range books.Named {
		if books.Nodes[name] != nil {
			users[nodeName(name)] += used
		} else {
			users["the program "+name] += used
		}
	}
	var parts []string
	for _, name := range users.Ranked() {
		if users[name] >= marks.CPUTick {
			parts = append(parts, name+" "+units.Number(math.Round(users[name]*100)/100))
		}
	}
	lines := []string{fmt.Sprintf("Of this host's %s, %s were in use: %s.", count(books.Cores, "core"), units.Number(books.Busy), strings.Join(parts, ", "))}
	return append(lines, c.topStatement(r)...)
}

func (c Case) topStatement(r model.Rung) (lines []string) {
	if id, share := c.Top.DB.OnCore.Most(); r.Statement == id && id != 0 && c.culprit(r) == "" {
		lines = append(lines, fmt.Sprintf("%s of the requests' time on the database's cores is %s.", units.Percent(share), c.quote(id)))
	}
	return lines
}

func (c Case) churnEvidence() string {
	return fmt.Sprintf("The service opens %s for each %s, which costs it about %s.",
		units.Count(math.Round(c.Churn(c.Top)*100)/100, "connection"), c.noun(), units.Millis(c.Reconnects().LoadedMS))
}

// maxBlocking is how many edges of "who blocks whom" a result lists.
const maxBlocking = 10

func (c Case) blocking() (edges []result.Blocking) {
	if c.Top == nil {
		return nil
	}
	for _, server := range c.eachServer() {
		edges = server.addBlocking(edges)
	}
	return edges
}

func (c Case) addBlocking(edges []result.Blocking) []result.Blocking {
	for _, q := range slices.Concat(c.Top.Queues, c.Top.OtherQueues) {
		if q.Waiters >= marks.Negligible && len(edges) < maxBlocking {
			edges = append(edges, result.Blocking{
				Node: NodeOf(c.Study), Lock: q.Limit, Object: q.Object, Waiters: q.Waiters,
				WaitingStatement: c.Statement(q.Statements.Top()).Text,
				Holder:           clientName(c.Run.Clients[q.HolderClients.Top()]),
				HolderState:      string(q.HolderStates.Top()),
				HolderStatement:  c.Statement(q.HolderStatements.Top()).Text,
			})
		}
	}
	return edges
}

func (c Case) proof(v result.Verdict) *result.Proof {
	if c.Proof == nil {
		return nil
	}
	p, tested := c.Proof.Proof, c.limit()
	if p.Limit, p.Summary = v.Limit, c.proofSummary(); c.Withdrawn != nil {
		tested = c.Withdrawn
	}
	if tested != nil {
		p.Limit, p.Object = tested.Limit, tested.Object
	}
	return &p
}

func (c Case) proofSummary() string {
	p := c.Proof
	reason := map[proof.Reason]string{
		proof.NoLimit:           "there is no limit to prove",
		proof.Polled:            "a delay after the try would hold up those who failed it too",
		proof.NoHold:            "only a lock, the pool or a serial service has a hold that a delay can lengthen",
		proof.NoTap:             "the delay is added by the tap, and the service's traffic did not pass through one; use --tap",
		proof.NoSteadyState:     "there is no steady throughput for a delay to lower",
		proof.HeldByOthers:      "background work holds it, and the tap delays only requests",
		proof.WithinCommit:      "the lock is taken and released within COMMIT, so it has no inside",
		proof.WithinOneTrip:     "the lock is taken and released within one round trip, so it has no inside",
		proof.NoStatement:       "the tap saw no statement to delay",
		proof.Unfinished:        "The proof did not run to its end.",
		proof.TooLittleDelay:    " Too little of the delay was achieved to tell.",
		proof.OutsideSerialPart: " The serial part may not include the statement that was delayed.",
	}[p.Reason]
	switch {
	case p.Outcome == proof.NotApplicable:
		return "No proof applies: " + reason + "."
	case p.Reason == proof.Unfinished:
		return reason
	}
	return fmt.Sprintf("A delay of %s inside the hold changed throughput by %s (predicted %s); outside it, by %s.%s",
		units.Millis(p.Arms[1].DelayMS), units.Change(-p.Inside), units.Change(-p.Expected), units.Change(-p.Outside), reason)
}
