package setup

import (
	"path/filepath"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/files"
	"github.com/chokepoint/chokepoint/internal/lab/tours"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const stepWarmup = 400 * time.Millisecond

var stepSeconds = Switch{Name: secondsSwitch, Label: "Seconds a step", Default: "3", Min: 1, Max: 15}

// stepLoad is the same for every run, so that any two can be compared.
func stepLoad(s Settings) scenario.Load {
	return scenario.Load{Users: []int{1, 4, 16}, Duration: s.duration(), Warmup: new(stepWarmup)}
}

// Tours has one hot row, and switches that do and do not lift it.
var Tours = &Experiment{
	Name: "tours", Title: "One hot row",
	Notes: []string{
		"Each request updates its tenant's row of tenant_config, then makes 87 INSERTs in the same transaction. " +
			"The row stays locked until the commit, so a tenant's requests run one at a time, on any number of replicas.",
		"Try more replicas or a larger pool first, and then move the UPDATE. A run has steps of 1, 4 and 16 users, " +
			"and the tap adds 1 ms to each round trip, as if the database were on another machine. " +
			"“Try the fix” is a run that goes on, for about two minutes, to measure the fixes that it predicts.",
	},
	Switches: []Switch{
		{Name: "update", Label: "The UPDATE", Default: string(tours.UpdateFirst), Choices: []Choice{
			{string(tours.UpdateFirst), "comes first (the fault)", "update first"},
			{string(tours.UpdateLast), "comes just before COMMIT", "update last"},
			{string(tours.UpdateChanged), "is skipped if unchanged", "skip unchanged"},
			{string(tours.UpdateNever), "is dropped", "no update"},
		}},
		{Name: "tenants", Label: "Requests are for", Default: "one", Choices: []Choice{
			{"one", "one tenant", "one tenant"},
			{"all", "all 40 tenants", "all tenants"},
		}},
		{Name: "replicas", Label: "Replicas", Default: "1", Choices: []Choice{
			{"1", "one", "1 replica"},
			{"2", "two", "2 replicas"},
			{"3", "three", "3 replicas"},
		}},
		{Name: "pool", Label: "Pool of each", Default: "5", Min: 1, Max: 20, Phrase: "pool of %d"},
		stepSeconds,
		{Name: trySwitch, Label: "Try the fix", Default: "false", Button: true, Choices: []Choice{{Value: "false"}, {Value: "true", Phrase: "fixes tried"}}},
	},
	Presets: []Preset{
		{"baseline", "seconds=2"},
		{"two-replicas", "seconds=2&replicas=2"},
		{"update-last", "seconds=2&update=last"},
	},
	apply: func(s Settings, stage *demo.Stage) (err error) {
		sc := stage.Scenario
		sc.Load, sc.Service.Replicas = stepLoad(s), s.number("replicas")
		sc.Service.Env["TOURS_UPDATE"], sc.Service.Env["TOURS_POOL"] = s.Value("update"), s.Value("pool")
		if s.Value("tenants") == "all" {
			sc.Data, err = scenario.ReadData(filepath.Join(sc.Dir, "all-tenants.csv"), sc.Data.Order)
		}
		return err
	},
	advice: map[string]string{
		"{{tenant}} had the same value in every request": "<tenants> is one tenant",
		"raise the pool, or add replicas,":               "raise <pool> or <replicas>",
	},
}

// Files has two faults, of which the first hides the second.
var Files = &Experiment{
	Name: "files", Title: "A lock in front of a connection",
	Notes: []string{
		"Each download of a 1 MB file first looks it up in an inventory. The lookup has two faults, and the first hides the second: " +
			"it runs under one global lock, and it opens a new connection each time.",
		"Remove one fault, then the other, then both. A run has steps of 1, 4 and 16 users.",
	},
	Switches: []Switch{
		{Name: "lock", Label: "Global lock", Default: "true", Choices: []Choice{
			{"true", "on (the first fault)", "lock"},
			{"false", "off", "no lock"},
		}},
		{Name: "pool", Label: "Connections", Default: "0", Choices: []Choice{
			{"0", "new each time (the second fault)", "no pool"},
			{"20", "a pool of 20", "pool of 20"},
		}},
		{Name: "inventory", Label: "Inventory", Default: string(files.Postgres), Choices: []Choice{
			{string(files.Postgres), "PostgreSQL", "PostgreSQL"},
			{string(files.SQLite), "SQLite", "SQLite"},
		}},
		stepSeconds,
	},
	Presets: []Preset{
		{"baseline", "seconds=2"},
		{"no-lock", "seconds=2&lock=false"},
		{"pool", "seconds=2&lock=false&pool=20"},
	},
	apply: func(s Settings, stage *demo.Stage) error {
		stage.Scenario.Load = stepLoad(s)
		env := stage.Scenario.Service.Env
		env["FILES_LOCK"], env["FILES_POOL"], env["FILES_INVENTORY"] = s.Value("lock"), s.Value("pool"), s.Value("inventory")
		return nil
	},
	excuse: func(s Settings, r *result.Result) {
		if s.Value("inventory") == string(files.SQLite) {
			demo.ExcuseSQLite(r)
		}
	},
}
