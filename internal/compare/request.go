package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
)

const (
	// maxStatements is how many are listed for a request.
	maxStatements = 5
	// minSamples is how often samples must show a statement for it to be named.
	minSamples = 3
)

// bar is what a worsening must clear: the tolerance, and noise at a test's level.
type bar struct{ tolerance, level float64 }

// measure judges a figure of which less is better.
func (b bar) measure(name result.Measure, was, is float64, change stats.Change, beyondNoise bool) result.MeasureChange {
	m := result.MeasureChange{Measure: name, Old: was, New: is, Significant: beyondNoise, Regression: beyondNoise && is > was*(1+b.tolerance)}
	if was > 0 {
		m.Change = is/was - 1
		if change.Significant() == beyondNoise { // else another test decided
			m.Interval = Interval(change)
		}
	}
	return m
}

// requests is the comparison of two runs by request name.
type requests struct {
	pairs []pair
	// weathers has the old and the new side's of each pair.
	weathers [][2]weather
	mix      mix
	// oldStatements and newStatements are all that each run showed.
	oldStatements, newStatements map[string]result.Sighting
}

func newRequests(pairs []pair, m mix) requests {
	r := requests{pairs, nil, m, profileOf(pairs[0].before.run).Statements, profileOf(pairs[0].after.run).Statements}
	for _, p := range pairs {
		was, is := p.before.weather(), p.after.weather()
		was.drift = max(was.drift, is.drift) // a run can sit in one spell throughout, and show none
		is.drift = was.drift
		r.weathers = append(r.weathers, [2]weather{was, is})
	}
	return r
}

func profileOf(run *result.Result) *result.Profile { return cmp.Or(run.Profile, &result.Profile{}) }

// tests is how many compare makes at most.
func (r requests) tests() (n int) {
	if r.whole().measured() {
		n += testsPerWork
	}
	for _, name := range r.mix.shared {
		if r.mix.several() {
			n += testsPerRequestStep * len(r.pairs)
		}
		if r.alone(name).measured() {
			n += testsPerWork
		}
	}
	return n
}

// top is the last pair that no stop spoiled, if there is one.
func (r requests) top() pair {
	for _, p := range slices.Backward(r.pairs) {
		if p.stopped() == "" {
			return p
		}
	}
	return r.pairs[len(r.pairs)-1]
}

// whole is the work of the mean request at the top load.
func (r requests) whole() works {
	p := r.top()
	w := works{was: p.before.profile().Work, is: p.after.profile().Work, cpuError: minLoadedCPUError}
	w.oldRequests, w.minRise = w.was.Requests, minCountRise/float64(max(len(r.mix.shared), 1))
	return w
}

// alone is a request's work in its probes.
func (r requests) alone(name string) works {
	before, after := r.pairs[0].before.run, r.pairs[0].after.run
	w := works{was: profileOf(before).Alone[name], is: profileOf(after).Alone[name], minRise: minCountRise, cpuError: minProbedCPUError}
	w.oldRequests = w.was.Requests + float64(sent(before)[name])
	return w
}

// compare returns a row for each request, the regressions first, and the worsenings that it can't judge.
func (r requests) compare(b bar) (rows []result.RequestChange, doubts []string) {
	for _, name := range r.mix.shared {
		if r.mix.several() {
			row, unjudged := r.named(name, b)
			rows, doubts = append(rows, row), append(doubts, unjudged...)
		}
	}
	slices.SortStableFunc(rows, func(a, b result.RequestChange) int { return cmp.Compare(gravity(b), gravity(a)) })
	if row := r.mean(b); row.Measures != nil || row.Statements != nil {
		rows = append(rows, row)
	}
	for _, name := range r.mix.onlyOld {
		rows = append(rows, result.RequestChange{Name: name, Only: "old"})
	}
	for _, name := range r.mix.onlyNew {
		rows = append(rows, result.RequestChange{Name: name, Only: "new"})
	}
	return rows, doubts
}

func (r requests) named(name string, b bar) (row result.RequestChange, doubts []string) {
	row.Name = name
	for i, p := range r.pairs {
		measures, why := p.replies(name, r.weathers[i], b), p.unlikeForRequests(r.mix, b)
		if why != "" && regressed(measures) {
			doubts = append(doubts, unjudged(name, loadName(p.before.step()), why, measures))
			for i := range measures {
				measures[i].Regression = false
			}
		}
		if measures != nil && (regressed(measures) || !regressed(row.Measures) && (p.stopped() == "" || row.Measures == nil)) {
			row.Load, row.Measures = loadName(p.before.step()), measures
		}
	}
	alone, top := r.alone(name), r.top().after
	work, risen := alone.compare(b, r.isNew), alone.risen()
	if r.whole().lacks(risen, float64(top.request(name).OK)/float64(max(top.step().OK, 1))) {
		work, risen = nil, nil
	}
	row.Measures = append(row.Measures, work...)
	if row.Regression = regressed(row.Measures); row.Regression {
		row.Statements = r.statements(name, work, risen)
	} else if doubt := unsettled(row); doubt != "" {
		doubts = append(doubts, doubt)
	}
	return row, doubts
}

// mean compares the work of the mean request, which is all there is without probes.
func (r requests) mean(b bar) (row result.RequestChange) {
	if r.mix.changed != "" || r.top().stopped() != "" {
		return row
	}
	if !r.mix.several() && len(r.mix.shared) == 1 {
		row.Name = r.mix.shared[0]
	}
	whole := r.whole()
	row.Load, row.Measures = loadName(r.top().before.step()), whole.compare(b, r.isNew)
	row.Regression, row.Statements = regressed(row.Measures), r.statements(row.Name, row.Measures, whole.risen())
	return row
}

// statements lists those behind a rise in a request's work. Where none were
// counted, it lists the new ones that samples showed in that request.
func (r requests) statements(name string, work []result.MeasureChange, risen []result.StatementChange) []result.StatementChange {
	if !countsRose(work) {
		// A statement that replaced another can be the cause of a slower request.
		risen = slices.DeleteFunc(risen, func(s result.StatementChange) bool { return !r.isNew(s.Text) })
	}
	if !slices.ContainsFunc(work, func(m result.MeasureChange) bool { return m.Measure == result.MeasureStatements }) {
		for _, text := range slices.Sorted(maps.Keys(r.newStatements)) {
			if s := r.newStatements[text]; s.Request == name && s.Samples >= minSamples && len(r.oldStatements) > 0 && r.isNew(text) {
				risen = append(risen, result.StatementChange{Text: text})
			}
		}
		slices.SortStableFunc(risen, func(a, b result.StatementChange) int {
			return cmp.Compare(r.newStatements[b.Text].Samples, r.newStatements[a.Text].Samples)
		})
	}
	for i, s := range risen {
		risen[i].Code, risen[i].New = r.newStatements[s.Text].Code, r.isNew(s.Text)
	}
	if len(risen) == 0 {
		return nil
	}
	return risen[:min(len(risen), maxStatements)]
}

// isNew allows for a text that the server cut short in either run.
func (r requests) isNew(text string) bool {
	if _, known := r.oldStatements[text]; known || text == "" {
		return false
	}
	for old, sighting := range r.oldStatements {
		if sighting.Cut && strings.HasPrefix(text, old[:len(old)*9/10]) || r.newStatements[text].Cut && strings.HasPrefix(old, text[:len(text)*9/10]) {
			return false
		}
	}
	return true
}

func regressed(measures []result.MeasureChange) bool {
	return slices.ContainsFunc(measures, func(m result.MeasureChange) bool { return m.Regression })
}

func countsRose(measures []result.MeasureChange) bool {
	return slices.ContainsFunc(measures, func(m result.MeasureChange) bool {
		return m.Regression && (m.Measure == result.MeasureStatements || m.Measure == result.MeasureRoundTrips)
	})
}

// gravity puts a request that does more work before those that only wait behind it.
func gravity(row result.RequestChange) (g float64) {
	for _, m := range row.Measures {
		if m.Regression {
			g = max(g, 1-m.Old/m.New)
		}
	}
	if countsRose(row.Measures) {
		g++
	}
	return g
}
