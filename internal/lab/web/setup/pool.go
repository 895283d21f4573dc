package setup

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/pool"
	"github.com/chokepoint/chokepoint/internal/result"
)

// A throttle's backlog can be the whole run's arrivals, and take hours to serve.
// These bound the sockets that it holds, and the wait for it.
const (
	maxConnections = 4000
	maxWait        = 30 * time.Second
)

// Pool overloads a small pool, under one of four policies.
var Pool = &Experiment{
	Name: "pool", Title: "Who pays past the ceiling",
	Notes: []string{
		"Each request holds a pooled connection in pg_sleep. By Little's law the pool serves at most size / hold requests a second, " +
			"whatever stands in front of it. A policy only decides what happens to the rest: they wait, or they are refused.",
		"Send more than the ceiling under each policy. The throughput stays put, while the latency and the refusals change.",
	},
	Switches: []Switch{
		{Name: "policy", Label: "Policy", Default: string(pool.Unbounded), Choices: []Choice{
			{string(pool.Unbounded), "unbounded: queue in the pool", "unbounded"},
			{string(pool.Throttle), "throttle: wait at a gate", "throttle"},
			{string(pool.FailFast), "fail-fast: wait briefly, then refuse", "fail-fast"},
			{string(pool.Predictive), "predictive: refuse on arrival", "predictive"},
		}},
		{Name: "pool", Label: "Pool size", Default: "10", Min: 1, Max: 50, Phrase: "pool of %d"},
		{Name: "hold", Label: "Hold, ms", Default: "50", Min: 1, Max: 500, Phrase: "held %d ms"},
		{Name: "rate", Label: "Rate, req/s", Default: "400", Min: 1, Max: 2000, Phrase: "%d req/s offered"},
		{Name: secondsSwitch, Label: "Seconds", Default: "5", Min: 1, Max: 20},
	},
	Presets: []Preset{
		{"unbounded", "seconds=2"},
		{"throttle", "seconds=2&policy=throttle"},
		{"fail-fast", "seconds=2&policy=fail-fast"},
		{"predictive", "seconds=2&policy=predictive"},
	},
	apply: func(s Settings, stage *demo.Stage) error {
		stage.SizePool(s.Pool(), float64(s.number("rate")), s.duration())
		sc := stage.Scenario
		sc.Service.Env["POOL_POLICY"] = s.Value("policy")
		sc.Load.Connections, sc.Load.Timeout = maxConnections, min(sc.Load.Timeout, maxWait)
		return nil
	},
	excuse: func(_ Settings, r *result.Result) { demo.ExcuseRefusals(r) },
	advice: map[string]string{
		"raise the load, or leave out --users and --rate to ramp": "raise <rate>",
		"the same --users or --rate":                              "the same <rate>",
		"raise the pool, or add replicas,":                        "raise <pool>",
	},
}

// Pool returns the size and hold that settings of the Pool experiment ask for.
func (s Settings) Pool() pool.Config {
	return pool.Config{Size: s.number("pool"), Hold: time.Duration(s.number("hold")) * time.Millisecond}
}
