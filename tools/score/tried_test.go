package main

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

var (
	stockLast = subject.Trial{Change: subject.LockLast, Of: "stock"}
	jitOff    = subject.Trial{Change: subject.Setting, Of: "^jit"}
)

func rehearsing(kind result.RehearsalKind, statement string) result.Trial {
	return result.Trial{Rehearsal: &result.Rehearsal{Kind: kind, Statement: statement}}
}

func gaining(trial result.Trial, throughput float64) result.Fix {
	return result.Fix{Trial: &trial, Tried: &result.Tried{Throughput: throughput, Low: throughput - 5, High: throughput + 5, Significant: true}}
}

// trying is a right verdict on a service whose real fix gives 100 req/s.
func trying(truth subject.Trial, fixes ...result.Fix) outcome {
	o := measured(rightOnes(1)[0], result.Step{Throughput: 20})
	o.Set, o.Truth.Trial, o.FixedThroughput, o.TrySeconds, o.result.Fixes = faults.Tried, &truth, 100, 10, fixes
	return o
}

func TestOnlyTheTruthsOwnChangeIsScored(t *testing.T) {
	last := rehearsing(result.LockLast, "UPDATE stock")
	for name, c := range map[string]struct {
		outcome
		want string
	}{
		"among others":      {trying(stockLast, gaining(rehearsing(result.Drop, "UPDATE stock"), 300), gaining(last, 104)), "+4.0% from"},
		"another statement": {trying(stockLast, gaining(rehearsing(result.LockLast, "UPDATE carts"), 100)), "no such fix"},
		"never tried":       {trying(stockLast, result.Fix{}, result.Fix{Trial: &last}), "NOT TRIED"},
		"a drop, as cheap":  {trying(subject.Trial{Change: subject.Drop}, gaining(rehearsing(result.Cheap, "SELECT"), 90)), "-10.0% from"},
		"a setting":         {trying(jitOff, gaining(result.Trial{Settings: map[string]string{"jit": "off"}}, 80)), "-20.0% from"},
		"another setting":   {trying(jitOff, gaining(result.Trial{Settings: map[string]string{"work_mem": "1GB"}}, 100)), "no such fix"},
		"an index's option": {
			trying(subject.Trial{Change: subject.Setting, Of: "fastupdate"},
				gaining(result.Trial{Storage: map[string]map[string]string{"labels": {"fastupdate": "off"}}}, 99)), "-1.0% from",
		},
		"an index": {trying(subject.Trial{Change: subject.Index}, gaining(result.Trial{Indexes: []string{"CREATE INDEX"}}, 150)), "+50.0% from"},
	} {
		if line := c.String(); !strings.Contains(line, c.want) {
			t.Errorf("%s: want %q in\n%s", name, c.want, line)
		}
	}
}

func TestTheTargetsOfTriedFixes(t *testing.T) {
	last, jit := rehearsing(result.LockLast, "UPDATE stock"), result.Trial{Settings: map[string]string{"jit": "off"}}
	useless := func(significant bool, fixed float64) outcome {
		truth, fix := stockLast, gaining(last, 100)
		truth.Effect, fix.Tried.Significant = subject.Futile, significant
		o := measured(trying(truth, fix), result.Step{Throughput: 100})
		o.FixedThroughput = fixed
		return o
	}
	slow := trying(jitOff, gaining(jit, 100))
	slow.TrySeconds = 130
	for name, c := range map[string]struct {
		outcome
		missed string
	}{
		"a setting 12% off":    {trying(jitOff, gaining(jit, 112)), ""},
		"a lock 12% off":       {trying(stockLast, gaining(last, 88)), "tried within 10% on locks"},
		"not tried":            {trying(jitOff), "tried within 15% at the median"},
		"useless":              {useless(false, 101), ""},
		"a false call":         {useless(true, 101), "at most 5% of useless fixes called significant"},
		"useful after all":     {useless(false, 150), "every truth shown"},
		"over the two minutes": {slow, "a usual --try under 120 s"},
	} {
		var missed string
		if err := tallyOf(c.outcome).checkTargets(); err != nil {
			missed = strings.TrimPrefix(err.Error(), "targets missed: ")
		}
		if missed != c.missed {
			t.Errorf("%s: missed %q, want %q", name, missed, c.missed)
		}
	}
}

func TestAKeptTrialScoresAsItDid(t *testing.T) {
	dir, o := t.TempDir(), trying(stockLast, gaining(rehearsing(result.LockLast, "UPDATE stock"), 96))
	if err := keep(dir, o.sheet, os.DevNull); err != nil {
		t.Fatal(err)
	}
	var err error
	if o.sheet, err = readSheet(filepath.Join(dir, o.name()+truthSuffix)); err != nil {
		t.Fatal(err)
	}
	card := strings.Join(strings.Fields(tallyOf(o, trying(jitOff)).String()), " ")
	for _, row := range []string{"measured 1 of 2", "tried, median error 52.0% 52.0% on locks 4.0%", "intervals that hold the truth 1 of 2", "at most 10 s"} {
		if !strings.Contains(card, row) {
			t.Errorf("want %q in %s", row, card)
		}
	}
}

func TestTheServiceSellsThroughEachDriver(t *testing.T) {
	for _, s := range drivenSubjects(1) {
		t.Run(s.About().Name, func(t *testing.T) {
			t.Parallel()
			if obstacle := s.(subject.Demanding).Obstacle(); obstacle != "" {
				t.Skip("NOT TESTED: " + obstacle)
			}
			s.(*driven).form.Pool = 1
			place := subject.Place{Dir: t.TempDir(), Admin: pgtest.Database(t), Route: func(dsn string) (string, error) { return dsn, nil }}
			for _, form := range []subject.Form{subject.Broken, subject.Fixed} {
				running, err := s.Start(t.Context(), form, place)
				if err != nil {
					t.Fatal(err)
				}
				reply, err := http.Get(running.Target)
				if err := errors.Join(err, running.Stop()); err != nil {
					t.Fatal(err)
				}
				reply.Body.Close()
			}
			const soldTwice = `DO $$ BEGIN ASSERT (SELECT max(n) - min(n) FROM stock) = 2 AND (SELECT count(*) FROM sales) = 2; END $$`
			if err := runLines(t.Context(), place.Admin, soldTwice); err != nil {
				t.Error(err)
			}
		})
	}
}
