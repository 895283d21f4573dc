package experiment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// How long to wait for the database to go quiet: at first, and once it has
// shown that it has other work.
const (
	quietPatience    = 15 * time.Second
	restlessPatience = time.Second
)

// trial applies a variant, measures it and undoes it. The undo runs whatever
// else happens, and its failure is kept apart because it ends the experiment.
func (r *runner) trial(ctx context.Context, a *arm) (measured *result.Result, err, undoErr error) {
	made, err := r.change(ctx, a.places)
	defer func() { undoErr = r.undo(ctx, made) }()
	if err != nil {
		return nil, err, nil
	}
	if a.variant.PgBouncer != nil {
		measured, err = r.measureBehindBouncer(ctx, a)
	} else {
		measured, err = r.measure(ctx, a, a.scenario.With(scenario.Variant{}))
	}
	if err == nil {
		err = verify(ctx, made)
	}
	return measured, err, nil
}

// measureBehindBouncer starts again each time that PgBouncer refuses one of the
// service's start-up parameters, with that one provided for.
func (r *runner) measureBehindBouncer(ctx context.Context, a *arm) (*result.Result, error) {
	for {
		attempt, abandon := context.WithCancel(ctx)
		refusal := &refusalWatch{found: abandon}
		measured, err := r.attemptBehindBouncer(attempt, a, refusal)
		abandon()
		if refusal.name == "" || ctx.Err() != nil {
			return measured, err
		}
		if err := a.startUp.learn(refusal.name, refusal.value); err != nil {
			return nil, err
		}
		fmt.Fprintf(r.Progress, "PgBouncer refused the service's %s, so the trial starts again with that set for it.\n", refusal.name)
		r.warn("PgBouncer refuses the %s that the service sends as it connects, so the first value seen was set on all of the pooler's connections. "+
			"Before you put it in front of the service, move that to ALTER ROLE … SET.", refusal.name)
	}
}

func (r *runner) attemptBehindBouncer(ctx context.Context, a *arm, log io.Writer) (*result.Result, error) {
	s := a.scenario.With(scenario.Variant{})
	pooler, err := r.bouncer.start(ctx, s.ServiceDatabase(), *a.variant.PgBouncer, &a.startUp, log)
	if err != nil {
		return nil, err
	}
	defer pooler.stop()
	s.Service.Database = pooler.dsn
	measured, err := r.measure(ctx, a, s)
	if err == nil && len(a.startUp.settings) > 0 {
		err = pooler.verify(ctx)
	}
	return measured, err
}

// measure runs s, which is a copy of the arm's scenario for this trial alone.
func (r *runner) measure(ctx context.Context, a *arm, s *scenario.Scenario) (*result.Result, error) {
	s.NoProbes = s.NoProbes || a != r.arms[0] && !s.CountsStatements()
	if err := r.awaitQuiet(ctx); err != nil {
		return nil, err
	}
	dir, err := r.trialDir(a)
	if err != nil {
		return nil, err
	}
	if r.claim != nil {
		r.claim.measuring.Store(true)
		defer r.claim.measuring.Store(false)
	}
	measured, err := r.Trial(ctx, s, dir)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err() // a trial cut short is not like the others
	case err != nil:
		return nil, err
	case len(measured.Steps) == 0:
		return nil, errors.New("the trial measured no step")
	case a == r.arms[0] && measured.TopStep().Throughput == 0:
		return nil, fmt.Errorf("no request succeeded (errors: %v); try the scenario with `chokepoint run --check`", describeErrors(measured.TopStep()))
	}
	return measured, nil
}

func describeErrors(step result.Step) string {
	var counts []string
	for _, name := range sortedKeys(step.Errors) {
		counts = append(counts, fmt.Sprintf("%s × %d", name, step.Errors[name]))
	}
	if len(counts) == 0 {
		return "none, so perhaps the step is shorter than a request"
	}
	return strings.Join(counts, ", ")
}

func (r *runner) awaitQuiet(ctx context.Context) error {
	if r.db == nil {
		return nil
	}
	patience := quietPatience
	if r.restless {
		patience = restlessPatience
	}
	quiet, err := r.db.awaitQuiet(ctx, patience)
	if err == nil && !quiet {
		r.restless = true
		r.warn("The database did not go quiet between trials, so other work may have added to the noise.")
	}
	return err
}

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// trialDir makes a folder such as trials/02-two-replicas/1.
func (r *runner) trialDir(a *arm) (string, error) {
	if r.OutDir == "" {
		return "", nil
	}
	const longestName = 40
	name := notInFileName.ReplaceAllString(strings.ToLower(a.variant.Name), "-")
	name = fmt.Sprintf("%02d-%s", slices.Index(r.arms, a), name[:min(len(name), longestName)])
	dir := filepath.Join(r.OutDir, "trials", strings.TrimRight(name, "-"), strconv.Itoa(len(a.results)+1))
	return dir, os.MkdirAll(dir, 0o755)
}
