package experiment

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

// The families of limits that a kind of change is known not to move.
var (
	lockLimits    = []result.Limit{result.RowLock, result.TableLock, result.AdvisoryLock, result.NotifyLock}
	serviceLimits = []result.Limit{result.ServiceSerial, result.Service}
	serverLimits  = []result.Limit{result.DBCPU, result.DBIO, result.HostCPU}
)

// poolVariable matches the names that services give to the size of their pool.
var poolVariable = regexp.MustCompile(`(?i)(^|_)(POOL(_?(SIZE|MAX))?|CONNS|CONNECTIONS)$`)

// forecast is what the baseline's diagnosis expects of one part of a variant.
// The zero value says nothing.
type forecast struct {
	throughput float64
	ground     string
}

// predictor reads the baseline's diagnosis alone, never a variant's trials, so
// that the prediction can be wrong.
type predictor struct {
	baseline scored
	verdict  result.Verdict
}

// predict returns the throughput expected of a variant, and on what ground. It
// returns nil unless the diagnosis speaks to every part of the variant.
func predict(baseline scored, a *arm) (*float64, string) {
	p, v := predictor{baseline, baseline.row.Result.Verdict}, a.variant
	if p.verdict.Ceiling == nil || v.TapDelay != nil {
		return nil, ""
	}
	var parts []forecast
	if v.Replicas > 0 {
		parts = append(parts, p.ofReplicas(v.Replicas))
	}
	for _, name := range sortedKeys(v.Env) {
		parts = append(parts, p.ofVariable(name, v.Env[name]))
	}
	if changesDatabase(v) {
		parts = append(parts, p.ofTuning(v.Postgres))
	}
	if v.PgBouncer != nil {
		parts = append(parts, p.ofPooler())
	}
	if v.Data != nil {
		parts = append(parts, p.ofData())
	}
	if v.Load != nil {
		parts = append(parts, p.ofLoad(a))
	}
	if v.Apply != "" {
		parts = append(parts, p.ofUnknownChange())
	}
	if len(parts) == 0 || slices.Contains(parts, forecast{}) {
		return nil, ""
	}
	// The limit is one thing, so the part that moves it decides.
	chosen := parts[0]
	for _, part := range parts {
		if unmoved := baseline.row.Throughput; part.throughput != unmoved && (chosen.throughput == unmoved || part.throughput > chosen.throughput) {
			chosen = part
		}
	}
	return &chosen.throughput, chosen.ground
}

func (p predictor) limitIn(families ...[]result.Limit) bool {
	return slices.Contains(slices.Concat(families...), p.verdict.Limit)
}

func (p predictor) unmoved(by string) forecast {
	return forecast{p.baseline.row.Throughput, fmt.Sprintf("%s should not move the %s limit", by, p.verdict.Limit)}
}

func (p predictor) lifted(ground string) forecast {
	if p.verdict.IfLifted == nil {
		return forecast{}
	}
	return forecast{*p.verdict.IfLifted, ground}
}

// scaled is the limit's capacity times factor, up to whatever comes next.
func (p predictor) scaled(factor float64, what string) forecast {
	throughput := p.baseline.row.Throughput * factor
	if next := p.verdict.IfLifted; next != nil && factor > 1 && throughput > *next {
		return forecast{*next, what + " should lift the limit as far as the next one"}
	}
	return forecast{throughput, fmt.Sprintf("the %s limit should scale with %s", p.verdict.Limit, what)}
}

func (p predictor) ofReplicas(replicas int) forecast {
	factor := float64(replicas) / float64(p.baseline.scenario.Service.Replicas)
	switch help := p.verdict.MoreReplicasHelp; {
	case help == nil || !*help && factor < 1:
		return forecast{}
	case *help:
		return p.scaled(factor, "the replicas")
	}
	return p.unmoved("more replicas")
}

func (p predictor) ofVariable(name, value string) forecast {
	var before string
	if service := p.baseline.scenario.Service; service != nil {
		before = service.Env[name]
	}
	if value == before {
		return p.unmoved("the same value")
	}
	size, err := strconv.ParseFloat(value, 64)
	if err != nil || !poolVariable.MatchString(name) {
		return p.ofUnknownChange()
	}
	earlier, _ := strconv.ParseFloat(before, 64)
	for _, rung := range p.baseline.row.Result.Ceilings {
		if earlier == 0 && rung.Resource == result.Pool && p.baseline.scenario.Service != nil {
			earlier = rung.Capacity / float64(p.baseline.scenario.Service.Replicas)
		}
	}
	const largest = 1e6 // also keeps out "Inf" and "NaN"
	switch sensible := earlier >= 1 && earlier < largest && size >= 1 && size < largest; {
	case sensible && p.verdict.Limit == result.Pool:
		return p.scaled(size/earlier, "the pool")
	case sensible && size > earlier && p.limitIn(lockLimits, serverLimits):
		return p.unmoved("a larger pool")
	}
	return forecast{}
}

func (p predictor) ofTuning(settings map[string]string) forecast {
	switch {
	case p.verdict.Limit == result.WALFlush && skipsFlush(settings):
		return p.lifted("commits that do not wait for the flush should lift the limit")
	case p.limitIn(lockLimits, serviceLimits):
		return p.unmoved("tuning the server")
	}
	return forecast{}
}

// skipsFlush reports whether settings let a commit return before it is on disk.
func skipsFlush(settings map[string]string) bool {
	for name, value := range settings {
		if slices.Contains([]string{"synchronous_commit", "fsync"}, strings.ToLower(name)) &&
			slices.Contains([]string{"off", "false", "no", "0"}, strings.ToLower(value)) {
			return true
		}
	}
	return false
}

func (p predictor) ofPooler() forecast {
	switch {
	case p.verdict.Limit == result.Connecting || p.verdict.Limit == result.ConnectionLimit:
		return p.lifted("a pooler should lift the limit")
	case p.verdict.Limit == result.Pool || p.limitIn(lockLimits, serviceLimits, serverLimits):
		return p.unmoved("a pooler")
	}
	return forecast{}
}

func (p predictor) ofData() forecast {
	if p.verdict.Limit != result.RowLock {
		return forecast{}
	}
	return p.lifted("if this data spreads the requests over many rows")
}

func (p predictor) ofLoad(a *arm) forecast {
	load, bareMS := a.scenario.Load, p.baseline.row.Result.Run.BareMS
	var offered float64
	switch {
	case len(load.Rate) > 0:
		offered = slices.Max(load.Rate)
	case bareMS > 0:
		offered = float64(slices.Max(load.Users)) * 1000 / bareMS
	default:
		return forecast{}
	}
	if offered < *p.verdict.Ceiling {
		return forecast{offered, "this load is below the ceiling"}
	}
	return p.unmoved("another load")
}

func (p predictor) ofUnknownChange() forecast {
	return p.lifted(fmt.Sprintf("if this change removes the %s limit", p.verdict.Limit))
}
