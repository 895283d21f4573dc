package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Mend removes the cause of a costly statement. The fix's Count is its index in the study's Causes.
const Mend model.Remedy = "mend"

// withCauses puts before a resource's own fixes those that mend a statement
// which is much of its demand. They replace the fixes that only ask for that.
func withCauses(s *study.Study, r model.Resource) []model.Fix {
	if r.Is(model.Guard|model.Nameless) || r.Culprit(measured(s, s.Top)) != "" {
		return r.Fixes
	}
	// A smaller part is worth naming beside a larger one, or in place of a guess.
	guessing := len(r.Fixes) > 0 && r.Fixes[0].Guess
	var mends []model.Fix
	var explained float64
	for i, c := range s.Causes {
		change, share := mending(s, c, r)
		explained += share
		if share < marks.Much && (share < marks.Minor || len(mends) == 0 && !guessing) {
			continue
		}
		fix := model.Fix{Remedy: Mend, Count: float64(i), Statement: c.Slows[0].Statement, Change: change}
		if class := s.ClassOf(fix.Statement); class != nil && len(c.Slows) == 1 {
			fix.Class = class.Name
		}
		mends = append(mends, fix)
	}
	if mends == nil {
		return r.Fixes
	}
	return append(mends, slices.DeleteFunc(r.Fixes, func(f model.Fix) bool {
		return f.Remedy == Index || f.Remedy == CheaperRequest && explained >= marks.Half || f.Remedy == CheaperStatement && s.CauseOf(f.Statement) != nil
	})...)
}

// mending returns what a cause's fix changes, and the part of a resource's demand that it is about.
func mending(s *study.Study, c cause.Cause, r model.Resource) (*model.Change, float64) {
	if c.Kind == result.LargeResult {
		return fetchingLess(s, c, r)
	}
	helps := func(id record.StatementID) bool {
		return slices.ContainsFunc(c.Slows, func(slowed cause.Slowed) bool { return slowed.Statement == id })
	}
	change := quickening(s, requestCPUOf(s, r), helps, partOf(c))
	var held facts.Tally[record.StatementID]
	switch q := s.Queue(r.Limit, r.Object); {
	case r.Sign == Queued && q != nil:
		held = q.HolderRunning.Times(facts.Ratio(1, q.HolderStatements.Sum()))
	case r.Limit == result.WALFlush:
	case r.Is(model.Unsized):
		held = s.Top.DB.Working.Times(facts.Ratio(1, s.Top.DB.Running.Sum()))
	case s.BareMS == 0 && r.Costs&model.DatabaseCPU != 0: // no lone user was seen, so the load's samples stand in
		ofServer := facts.Ratio(s.Weighted(requestCPUOf(s, r).database).Sum(), s.Weighted(r.DemandMS).Sum())
		return change, ofServer * facts.Ratio(sumOf(s.Top.DB.OnCore, helps), s.Top.DB.OnCore.Sum())
	default:
		return change, savedShare(s, change, r)
	}
	share := sumOf(held, helps)
	change.Shortened, change.AtBest = map[model.ID]model.ByClass{r.ID: evenly(s, share)}, nil
	return change, share
}

// requestCPUOf lets cores that were inferred from the samples stand for the CPU time that could not be read.
func requestCPUOf(s *study.Study, r model.Resource) cpuDemand {
	cpu := requestCPU(s)
	if r.Sign == Slowing {
		cpu.database = r.DemandMS
	}
	return cpu
}

// partOf is how much of its statements' time a fix removes, by their shares.
func partOf(c cause.Cause) (part marks.Range) {
	var sum float64
	for _, slowed := range c.Slows {
		sum += slowed.Share + marks.Trace
	}
	for _, slowed := range c.Slows {
		weight := (slowed.Share + marks.Trace) / sum
		part = marks.Range{Low: part.Low + weight*slowed.Part.Low, Value: part.Value + weight*slowed.Part.Value, High: part.High + weight*slowed.Part.High}
	}
	return part
}

// quickening makes statements about as cheap as a look-up by key, as far as effect says.
func quickening(s *study.Study, cpu cpuDemand, helps func(record.StatementID) bool, effect marks.Range) *model.Change {
	cheapMS := marks.CheapStatement * roundTripMS(s)
	savedCPU := s.ByClass(func(c *study.Class) float64 {
		onCoreMS := sumOf(c.DB.OnCore, helps)
		return sureIf(onCoreMS > marks.Outlier*cheapMS, max(facts.Ratio(onCoreMS, c.DB.OnCore.Sum())*cpu.database[c.Name]-cheapMS, 0))
	})
	savedMS := s.ByClass(func(c *study.Class) float64 { return max(sumOf(c.DB.Working, helps)-cheapMS, 0) })
	return &model.Change{
		Saved:  []model.Saving{{Costs: model.DatabaseCPU, MS: savedCPU}, {Costs: everywhere, MS: savedMS}},
		AtBest: []model.Saving{{Costs: model.Hold, MS: savedMS}}, Effect: model.Estimate(effect),
	}
}

func sumOf(times facts.Tally[record.StatementID], counts func(record.StatementID) bool) (sum float64) {
	for _, id := range facts.Keys(times) {
		sum += sureIf(counts(id), times[id])
	}
	return sum
}

// fetchingLess takes away the work that one class does on a large result, at both ends.
func fetchingLess(s *study.Study, c cause.Cause, r model.Resource) (*model.Change, float64) {
	cpu := requestCPU(s)
	class := s.ClassOf(c.Slows[0].Statement)
	if class == nil {
		class = s.Heaviest(cpu.service)
	}
	ofService := facts.Ratio(s.Weighted(cpu.service).Sum(), class.Share*cpu.service[class.Name])
	part := c.Slows[0].Part
	part = marks.Range{Low: min(part.Low*ofService, 1), Value: min(part.Value*ofService, 1), High: min(part.High*ofService, 1)}
	change := cheaper(class, cpu, 1, 1, part)
	return change, savedShare(s, change, r)
}

// savedShare is the part of a resource's demand that a change's savings reach.
func savedShare(s *study.Study, change *model.Change, r model.Resource) float64 {
	var savedMS float64
	for _, saving := range change.Saved {
		savedMS += sureIf(saving.Costs&r.Costs != 0, s.Weighted(saving.MS).Sum())
	}
	return facts.Ratio(savedMS, s.Weighted(r.DemandMS).Sum())
}
