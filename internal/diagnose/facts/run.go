// Package facts folds a stream of records into what each step observed, in
// memory that does not grow with the length of a run. It adds up and never
// judges, and it does no I/O.
package facts

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Bounds on what a recording can make the fold keep.
const (
	maxNames   = 20_000 // statements, clients, rows or tables
	maxNotices = 100
	maxTraces  = 100 // of one step
)

// Run is everything known so far of a run, and of one of its servers.
type Run struct {
	Node string // the server's name
	*Texts
	Header    record.Header
	Server    *record.Server // nil when no database was watched
	Search    *record.Search // nil unless the capacity is searched for
	End       *record.End    // nil while it runs, or if it was killed
	Elapsed   time.Duration
	Steps     []*Step
	Notices   []record.Notice
	Variables []record.Variable
	Timeline  Timeline
	Gauges    []*Gauge

	Clients map[int]record.Client
	Rows    map[int]record.Row

	// Plans, Catalogued and Catalogue were read after the load; each may be empty.
	Plans      map[record.StatementID]*record.Plan
	Catalogued map[string]*record.Table
	Catalogue  *record.Catalogue

	// Standbys are those attached to the server, when it had the most.
	Standbys []record.Standby
	Poolers  map[string]Pooler
	// RemoteScopes has the nodes whose CPU time an endpoint gave.
	RemoteScopes map[string]record.Scope

	// These cover the whole run. The server publishes its counters up to ten
	// seconds late, so they fit a run better than any one step.
	Counters Counters
	Tables   map[string]record.TableUsage
	// Samples counts the samples of activity.
	Samples int64

	lastCounters        *record.Counters
	lastCountersAt      time.Duration
	lastCPU, lastDetail *cpuReading
	databaseLost        bool
	lost                map[string]bool // the poolers and endpoints that are out of reach
	wholes              map[record.StatementID]record.StatementID
}

// Add takes the next record.
func (r *Run) Add(rec record.Record) {
	r.Elapsed = rec.At
	switch {
	case rec.Header != nil:
		r.Header = *rec.Header
	case rec.Server != nil:
		r.Server = rec.Server
	case rec.Search != nil:
		r.Search = rec.Search
	case rec.End != nil:
		r.End = rec.End
	case rec.Step != nil:
		r.Steps = append(r.Steps, &Step{Step: *rec.Step, Gap: r.databaseLost, EndedByName: Tally[string]{}, Lost: r.lostNodes(), began: rec.At, lastReply: rec.At})
		r.Timeline.cut(rec.At, nil)
	case rec.Notice != nil:
		r.addNotice(*rec.Notice)
	case rec.Variables != nil:
		r.Variables = rec.Variables.List
	case rec.Client != nil:
		keep(&r.Clients, rec.Client.ID, *rec.Client)
	case rec.Row != nil:
		keep(&r.Rows, rec.Row.ID, *rec.Row)
	case rec.Statement != nil:
		r.addStatement(rec.Statement)
	case rec.Completion != nil:
		r.complete(*rec.Completion)
	case rec.Origin != nil:
		origin := *rec.Origin
		origin.Statement = r.whole(origin.Statement)
		r.addOrigin(origin)
	case rec.Plan != nil:
		keep(&r.Plans, rec.Plan.Statement, rec.Plan)
	case rec.Table != nil:
		keep(&r.Catalogued, rec.Table.Name, rec.Table)
	case rec.Catalogue != nil:
		r.Catalogue = rec.Catalogue
	case rec.RemoteCPU != nil:
		r.addRemote(rec.At, rec.RemoteCPU)
	default:
		r.addMeasurement(rec)
	}
}

func (r *Run) addMeasurement(rec record.Record) {
	step := &Step{EndedByName: Tally[string]{}} // takes what comes before the first step
	if len(r.Steps) > 0 {
		step = r.Steps[len(r.Steps)-1]
	}
	switch {
	case rec.Phase != nil:
		step.enter(rec.Phase.Name, rec.At, r.lastCPU, r.lastDetail)
		r.Timeline.cut(rec.At, step)
	case rec.Load != nil:
		rec.Load = r.withCutOff(rec.Load)
		step.addLoad(rec.At, rec.Load)
		r.Timeline.addLoad(rec.At, rec.Load)
	case rec.Trace != nil && len(step.Traces) < maxTraces:
		step.Traces = append(step.Traces, *rec.Trace)
	case rec.Activity != nil:
		r.Samples++
		sample := Sample{rec.At, *rec.Activity}
		r.completeSample(&sample.Activity)
		step.addActivity(sample, r.Clients)
		r.Timeline.addActivity(rec.Activity, r.Clients)
	case rec.Counters != nil:
		r.addCounters(rec.At, rec.Counters, step)
	case rec.Replication != nil:
		r.addReplication(rec.At, rec.Replication, step)
	case rec.Usage != nil:
		r.addUsage(rec.Usage, step)
	case rec.CPU != nil:
		r.lastCPU = &cpuReading{rec.At, seenFrom(r.Node, *rec.CPU)}
		if step.addCPU(r.lastCPU); r.lastCPU.detailed() {
			r.lastDetail = r.lastCPU
		}
	case rec.Gauge != nil:
		r.addGauge(rec.At, *rec.Gauge, step)
	case rec.Tap != nil && step.Measuring():
		step.Tap.add(rec.Tap)
	}
	step.tick(rec.At)
}

func (r *Run) addNotice(n record.Notice) {
	if n.Source == record.SourceDatabase && (n.Kind == record.NoticeLost || n.Kind == record.NoticeBack) {
		r.databaseLost = n.Kind == record.NoticeLost
		r.lastCounters = nil // they may have been reset
		r.Timeline.markGap(r.databaseLost)
	}
	if n.Node != "" && (n.Kind == record.NoticeLost || n.Kind == record.NoticeBack) {
		keep(&r.lost, n.Node, n.Kind == record.NoticeLost)
		r.Timeline.markLost(r.lostNodes())
	}
	if n.Kind == record.NoticeLost && len(r.Steps) > 0 {
		step := r.Steps[len(r.Steps)-1]
		step.Lost = union(step.Lost, r.lostNodes())
		step.Gap = step.Gap || n.Source == record.SourceDatabase
		step.ServiceLost = step.ServiceLost || n.Source == record.SourceService
	}
	if len(r.Notices) < maxNotices && !slices.Contains(r.Notices, n) {
		r.Notices = append(r.Notices, n)
	}
}

func (r *Run) lostNodes() []string {
	return slices.DeleteFunc(Keys(r.lost), func(node string) bool { return !r.lost[node] })
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Of returns the steps that were run for any of the purposes, in order.
func (r *Run) Of(purposes ...record.Purpose) []*Step {
	var steps []*Step
	for _, s := range r.Steps {
		if slices.Contains(purposes, s.Purpose) {
			steps = append(steps, s)
		}
	}
	return steps
}

// keep stores a value unless the map is full.
func keep[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	if _, known := (*m)[key]; known || len(*m) < maxNames {
		(*m)[key] = value
	}
}
