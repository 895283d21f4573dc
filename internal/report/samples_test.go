package report

import (
	"maps"
	"reflect"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// The samples are constructed, not measured.

const (
	updateSQL = "UPDATE tenant_config SET next_tour = next_tour + ? WHERE tenant_key = $1 RETURNING next_tour"
	insertSQL = "INSERT INTO stops (tour_id, position, address) VALUES ($1, $2, $3)"
)

func sampleResults() map[string]*result.Result {
	all := map[string]*result.Result{
		"rowlock": rowLockResult(), "empty": {}, "none": unsaturatedResult(), "watch": watchResult(),
		"failing": failingResult(), "overload": overloadResult(), "hostile": hostile(rowLockResult()),
		"mix": mixResult(), "stall": stallResult(), "hostile-mix": hostile(mixResult()),
		"system": systemResult(), "hostile-system": hostile(systemResult()),
		"tried": triedResult(), "hostile-tried": hostile(triedResult()),
		"soak": soakResult(), "capacity": capacityResult(), "hostile-capacity": hostile(capacityResult()),
	}
	maps.Copy(all, otherCapacities())
	return all
}

func sampleExperiments() map[string]*result.Experiment {
	return map[string]*result.Experiment{
		"experiment": sampleExperiment(), "comparison": sampleComparison(),
		"empty-experiment": {}, "hostile-experiment": hostile(sampleExperiment()),
	}
}

func sampleRun() result.Run {
	return result.Run{
		Mode: "run", Target: "http://localhost:8080/tours", StartedAt: time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC),
		Seconds: 36, Unit: "req/s", Database: "shop on PostgreSQL 16.4", Ended: "complete", BareMS: 119,
	}
}

func sampleStep(users int, throughput, ms float64, parts ...result.TimePart) result.Step {
	ok := int64(throughput * 10)
	return result.Step{
		Users: users, Seconds: 10, Throughput: throughput, Time: parts,
		Figures: result.Figures{Scheduled: ok, OK: ok, LatencyMS: result.Latency{Mean: ms, P50: ms, P95: ms * 1.06, P99: ms * 1.2, Max: ms * 1.3}},
	}
}

func part(name string, ms float64) result.TimePart { return result.TimePart{Name: name, MS: ms} }

func rowLockResult() *result.Result {
	working := part(result.PartWorking, 119)
	r := &result.Result{
		Format: result.Format, Run: sampleRun(),
		Steps: []result.Step{
			sampleStep(1, 8.41, 118, working),
			sampleStep(4, 8.39, 474, working, part(result.PartRowLock, 357)),
			sampleStep(16, 8.4, 1900, working, part(result.PartRowLock, 476), part(result.PartService, 1305)),
		},
		Verdict: result.Verdict{
			Limit: result.RowLock, Object: "public.tenant_config", Ceiling: new(8.4), IfLifted: new(42.0),
			MoreReplicasHelp: new(false), Proved: new(true),
			Summary:  "Ceiling: 8.4 req/s, set by one row of tenant_config (tenant_key = 'ACME').\nEach request holds it for 119 ms, across 87 more statements: 1 / 119 ms = 8.4 req/s.",
			Evidence: []string{"4 of 5 backends waited for that row at 16 users."},
		},
		Ceilings: []result.Ceiling{
			{Resource: result.RowLock, Object: "public.tenant_config", Capacity: 1, DemandMS: 119, PerSecond: 8.4, Label: "one row of tenant_config"},
			{Resource: result.Pool, Capacity: 5, DemandMS: 119, PerSecond: 42, Label: "5 connections"},
			{Resource: result.DBCPU, Capacity: 2, DemandMS: 14.3, PerSecond: 140, Label: "2 database cores", Derived: true},
		},
		Findings: []result.Finding{{
			Kind: result.RoundTrips, Object: "public.stops", Advice: "send the inserts as one batch",
			Evidence: []string{"A request runs INSERT INTO stops 87 times, a round trip each.", "That is 96% of the time for which the row is held."},
		}},
		Fixes:      []result.Fix{{Advice: "move the UPDATE to just before COMMIT", Predicted: new(42.0), Next: "5 connections / 119 ms"}, {Advice: "take the number from a sequence"}},
		WouldNot:   []string{"more replicas", "a larger pool", "PgBouncer"},
		Warnings:   []string{"every request sent the same data; real traffic may spread over many rows"},
		RuledOut:   []string{"database CPU (6% of 2 cores)", "commit flush (0.2% of the hold)", "reconnects (none)"},
		NotChecked: []string{"the service's CPU: it runs on another host"},
		Thresholds: []result.Threshold{{Text: "p95 < 500ms", Detail: "2.01 s at 16 users"}, {Text: "failed < 1%", Passed: true, Detail: "0%"}},
		Proof: &result.Proof{Outcome: "confirmed", Summary: "60 ms inside the lock cost 33% of the throughput; outside it, nothing.", Arms: []result.ProofArm{
			{Name: "control", Predicted: 8.4, Measured: 8.38, Rounds: []float64{8.1, 8.38, 8.7}},
			{Name: "inside", DelayMS: 60, Predicted: 5.59, Measured: 5.62, Rounds: []float64{5.3, 5.62, 5.9}},
			{Name: "outside", DelayMS: 60, Predicted: 8.4, Measured: 8.3, Rounds: []float64{8, 8.3, 8.6}},
		}},
		Statements: []result.Statement{
			{Text: updateSQL, MSPerRequest: 477, LockMSPerRequest: 476, CallsPerRequest: 1, Source: "tap"},
			{Text: insertSQL, MSPerRequest: 13, CallsPerRequest: 87, Source: "tap"},
		},
		Blocking: []result.Blocking{{
			Lock: result.RowLock, Object: "public.tenant_config", Waiters: 3.9, WaitingStatement: updateSQL,
			Holder: "tours (app)", HolderState: "idle in transaction", HolderStatement: insertSQL,
		}},
		Tap: &result.Tap{StatementsPerRequest: 90, RoundTripsPerRequest: 90, DelayMS: 1, OwnShare: 0.012, Transactions: []result.Transaction{{
			PerRequest: 1, TotalMS: 597,
			Steps: []result.TransactionStep{
				{Label: "BEGIN", Text: "BEGIN", Calls: 1, ServerMS: 0.05, DelayMS: 1},
				{Label: "UPDATE tenant_config", Text: updateSQL, Calls: 1, GapMS: 0.2, LockWaitMS: 476, ServerMS: 0.4, DelayMS: 1},
				{Label: "INSERT INTO stops", Text: insertSQL, Calls: 87, GapMS: 16, ServerMS: 13, DelayMS: 87},
				{Label: "COMMIT", Text: "COMMIT", Calls: 1, GapMS: 0.1, ServerMS: 1.2, DelayMS: 1, Commit: true},
			},
			Locks: []result.LockSpan{{Lock: result.RowLock, Object: "public.tenant_config", FromMS: 477.3, ToMS: 596.3, SameKeyShare: 1}},
		}}},
		Gauges:    []result.Gauge{{Name: "outbox", Peak: 70, Last: 70, GrowthPerSecond: 2, Backlog: true}},
		Variables: []result.Variable{{Name: "tenant", Sent: 252, Distinct: 1}},
		Sampler:   &result.Sampler{Samples: 1800, CoreShare: 0.011, Measured: true},
	}
	r.Steps[1].Saturated, r.Steps[2].Saturated, r.Steps[2].Events = true, true, []string{"checkpoint"}
	for i := range 12 {
		wait := 1200 + float64(i*67%200)
		r.Steps[2].Traces = append(r.Steps[2].Traces, result.Trace{
			Name: "create", StartMS: float64(i) * 800, LatencyMS: wait + 610, Status: 201,
			Spans: []result.TimePart{part("pool", wait), part("query", 595), part("total", wait+600)},
		})
	}
	r.Timeline = sampleTimeline(r, 12)
	return r
}

// sampleTimeline gives each step n moments, of which the first is its warm-up.
func sampleTimeline(r *result.Result, n int) []result.Moment {
	var moments []result.Moment
	for i := range len(r.Steps) * n {
		step, wobble := r.Steps[i/n], 1+float64(i*7%5-2)/50
		m := result.Moment{
			AtSeconds: float64(i), Seconds: 1, Step: i / n, Throughput: step.Throughput * wobble, FailedPerSecond: float64(step.Failed) / 10,
			P95MS: step.LatencyMS.P95 * wobble, Waiting: float64(step.Users), Gauges: map[string]float64{}, Gap: i == 17,
			Backends: map[string]float64{result.PartRowLock: float64(min(step.Users-1, 4)) * wobble, result.PartIdleTx: 0.85, result.PartCPU: 0.15},
		}
		if i%n == 0 {
			m.Step, m.Purpose, m.Phase = -1, "load", result.PhaseWarmup
		}
		for _, g := range r.Gauges {
			m.Gauges[g.Name] = float64(2 * i)
		}
		moments = append(moments, m)
	}
	return moments
}

func unsaturatedResult() *result.Result {
	r := &result.Result{
		Run:        sampleRun(),
		Steps:      []result.Step{sampleStep(1, 240, 4.1), sampleStep(4, 951, 4.2)},
		Verdict:    result.Verdict{Limit: result.None, Summary: "Not saturated: throughput still grew at 4 users, to 951 req/s."},
		NotChecked: []string{"the database: none was given"},
	}
	r.Run.Database = ""
	r.Steps[1].Requests = []result.Request{
		{Name: "list", Figures: r.Steps[1].Figures, Throughput: 713}, {Name: "create", Figures: r.Steps[1].Figures, Throughput: 238},
	}
	return r
}

func watchResult() *result.Result {
	r := &result.Result{
		Run:     result.Run{Mode: "watch", Unit: "tx/s", Database: "bench on PostgreSQL 17.2", Ended: "interrupted", Seconds: 12},
		Steps:   []result.Step{{Throughput: 1520, Time: []result.TimePart{part(result.PartWorking, 0.6), part(result.PartCommit, 4.2)}}},
		Verdict: result.Verdict{Limit: result.Unknown, Summary: "The database is busy, but no one resource explains it.\nWatch for longer."},
		Sampler: &result.Sampler{Samples: 600, CoreShare: 0.03},
	}
	for i := range 12 {
		r.Timeline = append(r.Timeline, result.Moment{
			AtSeconds: float64(i), Seconds: 1, Throughput: 1500 + float64(i*37%50),
			Backends: map[string]float64{result.PartCommit: 6.4, result.PartCPU: 0.9},
		})
	}
	return r
}

func failingResult() *result.Result {
	r := &result.Result{Run: sampleRun(), Verdict: result.Verdict{Limit: result.Unknown, Summary: "No request succeeded."}}
	for _, users := range []int{1, 4} {
		r.Steps = append(r.Steps, result.Step{Users: users, Figures: result.Figures{Failed: 1200, Errors: map[string]int64{"500": 1197, "timeout": 3}}})
	}
	r.Timeline = []result.Moment{{Seconds: 1, FailedPerSecond: 120}}
	return r
}

func overloadResult() *result.Result {
	r := &result.Result{Run: sampleRun(), Verdict: result.Verdict{
		Limit: result.Service, Ceiling: new(200.0), MoreReplicasHelp: new(true), Summary: "Ceiling: 200 req/s, set by the service.",
	}}
	for _, rate := range []float64{50, 100, 200, 400, 1600} {
		s := sampleStep(0, min(rate, 200), max(rate-150, 20), part(result.PartWorking, 20), part(result.PartGenerator, max(rate-170, 0)))
		s.Rate, s.BytesPerSecond, s.Saturated, s.Dropped = rate, s.Throughput*2e6, rate > 200, int64(max(rate-400, 0)*10)
		s.Traces = []result.Trace{{Name: "get", QueuedMS: 900, LatencyMS: 1400, Status: 200}, {Name: "put", StartMS: 300, LatencyMS: 250, Status: 503, Error: "503"}}
		r.Steps = append(r.Steps, s)
	}
	return r
}

func sampleVariant(name string, change, noise float64, r *result.Result) result.Variant {
	throughput, p95Change := 8.4*(1+change), 1/(1+change)-1
	return result.Variant{
		Name: name, Throughput: throughput, P95MS: 2010 * (1 + p95Change), Result: r,
		Change: change, ChangeInterval: &result.Interval{Low: change - noise, High: change + noise}, Significant: max(change, -change) > noise,
		P95Change: p95Change, P95Interval: &result.Interval{Low: p95Change - 0.05, High: p95Change + 0.05}, P95Significant: max(change, -change) > noise,
		Trials: []float64{throughput * 0.96, throughput, throughput * 1.05},
	}
}

func sampleExperiment() *result.Experiment {
	e := &result.Experiment{
		Kind: "experiment", Alpha: 0.05, Recommended: "late update", Warnings: []string{"the baseline drifted by 4% between rounds"},
		Summary: "late update raises throughput from 8.4 to 39.5 req/s.\nTwo replicas change nothing, as predicted.",
		Variants: []result.Variant{
			sampleVariant("baseline", 0, 0, rowLockResult()), sampleVariant("two replicas", 0.02, 0.06, overloadResult()),
			sampleVariant("late update", 3.7, 0.3, unsaturatedResult()), sampleVariant("pooler", -0.2, 0.08, watchResult()),
			{Name: "swarm", Error: "its apply command ended with status 1"},
		},
	}
	e.Variants[1].Predicted, e.Variants[1].Prediction, e.Variants[1].RepeatsToSettle = new(8.4), "replicas share the one row", 14
	e.Variants[2].Predicted = new(42.0)
	return e
}

func sampleComparison() *result.Experiment {
	return &result.Experiment{
		Kind: "comparison", Alpha: 0.05, Regression: true, Summary: "Throughput fell by 30%.",
		NotCompared: []string{"Round trips: record both runs with --tap."},
		Requests: []result.RequestChange{
			{Name: "orders <b>", Regression: true, Load: "16 users", Measures: []result.MeasureChange{
				{Measure: result.MeasureP95, Old: 13, New: 62, Change: 3.77, Significant: true, Regression: true},
				{Measure: result.MeasureStatements, Old: 2, New: 41, Change: 19.5, Significant: true, Regression: true},
			}, Statements: []result.StatementChange{{Text: "SELECT * FROM items WHERE a || b = ?", Code: "shop.py:41", NewCalls: 40, New: true}}},
			{Name: "search", Load: "16 users", Measures: []result.MeasureChange{{Measure: result.MeasureP95, Old: 20, New: 21, Change: 0.05}}},
			{Name: "export", Only: "new"},
		},
		Variants: []result.Variant{sampleVariant("baseline", 0, 0, unsaturatedResult()), sampleVariant("new", -0.3, 0.05, overloadResult())},
	}
}

const (
	hostileMarkup   = `<script>document.title="broken"</script><img src=x>"'|[a](b)*c*`
	hostileControls = "\x1b[2J\x1b]0;x\a\u009b\u202e\u2066\x00\r\xff"
)

// hostile adds hostile text to every string within v, so that a field added
// later is covered too.
func hostile[T any](v *T) *T {
	rewrite(reflect.ValueOf(v), func(v reflect.Value) {
		if v.Kind() == reflect.String {
			v.SetString(v.String() + hostileMarkup + hostileControls)
		}
	})
	return v
}

// rewrite calls change on every string and number within v, map keys included.
func rewrite(v reflect.Value, change func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			rewrite(v.Elem(), change)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				rewrite(v.Field(i), change)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			rewrite(v.Index(i), change)
		}
	case reflect.Map:
		changed := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			newKey, newValue := reflect.New(key.Type()).Elem(), reflect.New(value.Type()).Elem()
			newKey.Set(key)
			newValue.Set(value)
			rewrite(newKey, change)
			rewrite(newValue, change)
			changed.SetMapIndex(newKey, newValue)
		}
		v.Set(changed)
	default:
		change(v)
	}
}
