package investigate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// The time between two steps is half a step's, within these bounds. The least
// has room for a late start and the changeover.
const (
	minDrain        = 2 * time.Second
	maxDefaultDrain = 30 * time.Second
)

// slot is the time that every shard keeps for one step, its drain included.
type slot struct {
	step       load.Step
	start, end time.Time
}

// timetable depends on the plan and the start alone, never on what was measured.
func (s Shard) timetable(plan scenario.Load) []slot {
	var slots []slot
	start := s.StartAt
	for _, step := range plannedSteps(plan) {
		length := step.Duration
		if length == 0 && step.Rate > 0 {
			length = time.Duration(min(float64(step.Requests)/step.Rate, 365*24*3600) * float64(time.Second))
		}
		end := start.Add(step.Warmup + length + cmp.Or(s.Drain, min(max(length/2, minDrain), maxDefaultDrain)))
		slots, start = append(slots, slot{step, start, end}), end
	}
	return slots
}

// place returns the shard as a recording's header has it; nil for a whole run.
// Its Run is a digest of what the shards must agree on. Header values, queries
// and bodies stay out of it, since a weak secret can be guessed from a digest.
func (s *Shard) place(sc *scenario.Scenario) *record.Shard {
	if s == nil {
		return nil
	}
	digest := sha256.New()
	fmt.Fprintln(digest, s.Count, sc.Target, sc.Flow, sc.Seed)
	for _, slot := range s.timetable(sc.Load) {
		fmt.Fprintln(digest, slot.start.UnixNano(), slot.step)
	}
	for _, r := range sc.Requests {
		path, _, _ := strings.Cut(r.Path, "?")
		fmt.Fprintf(digest, "%q %q %q %d %v %v\n", r.Name, r.Method, path, len(r.Body), r.Weight, r.Think)
	}
	if len(sc.Setup)+len(sc.Flows) > 0 {
		fmt.Fprintln(digest, len(sc.Setup), sc.Load.Sessions, sc.Flows)
	}
	if data := sc.Data; data != nil {
		fmt.Fprintln(digest, data.Order, data.Columns, data.Rows.Len())
	}
	return &record.Shard{Index: s.Index, Count: s.Count, Run: fmt.Sprintf("%x", digest.Sum(nil)[:8])}
}
