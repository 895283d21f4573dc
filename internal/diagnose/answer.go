package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// answer is a rule's account of what caps throughput.
type answer struct {
	rung // the limit's; only its resource is set for none and unknown
	// cause completes "Ceiling: 8.4 req/s, set by". lines follow that sentence,
	// or are the whole summary when there is no ceiling.
	cause           string
	lines, evidence []string
	replicasHelp    bool
	// lifting is what else changes once the limit is gone.
	lifting  relief
	remedies []remedy
	wouldNot []string

	queue  *lockQueue // set for a lock that is waited for
	row    string
	polled bool // set for one that is tried instead
}

// remedy is a fix and, where it can be sized, what it changes.
type remedy struct {
	advice string
	relief *relief
}

func (a *answer) named() bool { return a.resource != result.None && a.resource != result.Unknown }

// rules are tried in order, and the first to answer gives the verdict. Deeper
// causes come first, since most of them also fill the pool, and whatever fills
// the pool also makes requests queue in the service.
var rules = []func(*study) *answer{
	(*study).generatorLimit,
	(*study).polledLockLimit,
	(*study).conflictsLimit,
	(*study).lockLimit,
	(*study).connectionLimit,
	(*study).poolDeadlock,
	(*study).rateLimit,
	(*study).databaseWaitLimit,
	(*study).connectingLimit,
	(*study).cpuLimit,
	(*study).serialLimit,
	(*study).poolLimit,
	(*study).serviceLimit,
}

func (s *study) answer() *answer {
	if why := s.brokenData(); why != "" {
		return unknown("No verdict: " + why)
	}
	if s.pressure == slack {
		return s.unsaturated()
	}
	if s.failingAnyway() {
		for _, rule := range []func(*study) *answer{(*study).generatorLimit, (*study).connectionLimit, (*study).rateLimit} {
			if a := rule(s); a != nil {
				return a
			}
		}
		return unknown(fmt.Sprintf("No verdict: the requests fail (%s), whatever the load.", commonestError(s.top)),
			"Run with --check to see the reply, and mend the request first.")
	}
	for _, rule := range rules {
		if a := rule(s); a != nil {
			return a
		}
	}
	if s.pressure == strained {
		return s.unsaturated()
	}
	return s.unexplained()
}

// brokenData says why no verdict may be drawn, or returns "".
func (s *study) brokenData() string {
	switch {
	case s.top == nil || s.top.cutShort():
		return "the run ended before a step had been measured."
	case slices.ContainsFunc(s.levels, func(l *level) bool { return l.ServiceLost }):
		return "the service exited during the run."
	case slices.ContainsFunc(s.run.Of(record.PurposeLoad, record.PurposeBaseline), func(step *facts.Step) bool { return step.Gap }):
		return "the database could not be sampled for a part of the run, as when it restarts. Run again."
	case s.top.errorShare(record.ErrorRefused, record.ErrorReset, record.ErrorProtocol, record.ErrorNetwork, record.ErrorTLS, record.ErrorDNS) > 0.2:
		return fmt.Sprintf("the service stopped answering properly (%s). See whether it crashed or restarted.", commonestError(s.top))
	case s.top.errorShare(record.ErrorAuth) > 0.2:
		return "no token could be had for much of the run."
	}
	return ""
}

// failingAnyway reports whether even the lightest load mostly gets error replies.
func (s *study) failingAnyway() bool {
	for _, l := range slices.Concat(s.ones, s.levels) {
		if l.failedShare-l.errorShare(record.ErrorTimeout, record.ErrorInterrupted) < 0.9 {
			return false
		}
	}
	return true
}

func unknown(lines ...string) *answer {
	return &answer{rung: rung{resource: result.Unknown}, lines: lines}
}

func (s *study) verdict(a *answer, ladder ladder, proof *result.Proof) result.Verdict {
	v := result.Verdict{Limit: a.resource, Object: a.object, Row: a.row, Evidence: a.evidence}
	if proof != nil && (proof.Outcome == confirmed || proof.Outcome == refuted) {
		v.Proved = new(proof.Outcome == confirmed)
	}
	lines := a.lines
	if a.named() {
		v.Ceiling, v.MoreReplicasHelp = new(a.perSecond()), new(a.replicasHelp)
		lines = append([]string{fmt.Sprintf("Ceiling: %s, set by %s.", s.rate(a.perSecond()), a.cause)}, lines...)
		lifted, next := s.predict(ladder, a.lifted())
		v.IfLifted = lifted
		switch {
		case next == nil:
		case *lifted < 1.5*s.peak, next.isLock() && *lifted < 2*s.peak:
			lines = append(lines, fmt.Sprintf("Lifting it alone gains little: next comes %s, at %s.", next.label, s.rate(*lifted)))
		case next.isLock():
			lines = append(lines, fmt.Sprintf("A second lock stands behind it: %s, at %s.", next.label, s.rate(*lifted)))
		}
	}
	v.Summary = strings.Join(lines, "\n")
	return v
}

// lifted is the relief of removing the limit altogether.
func (a *answer) lifted() relief {
	r := a.lifting
	r.gone = append(slices.Clone(r.gone), a.rung)
	return r
}

// fixes sizes each remedy, and puts the most useful first. Those that cannot be
// sized keep their place at the end.
func (s *study) fixes(a *answer, ladder ladder) []result.Fix {
	fixes := []result.Fix{}
	for _, r := range slices.Concat(a.remedies, s.tapRemedies(a, ladder)) {
		fix := result.Fix{Advice: r.advice}
		if r.relief != nil {
			var next *rung
			if fix.Predicted, next = s.predict(ladder, *r.relief); next != nil {
				fix.Next = next.arithmetic()
			} else if fix.Predicted != nil {
				fix.Next = "the load of this test, " + s.top.load()
			}
		}
		fixes = append(fixes, fix)
	}
	gain := func(f result.Fix) float64 {
		if f.Predicted == nil {
			return -1
		}
		return *f.Predicted
	}
	slices.SortStableFunc(fixes, func(a, b result.Fix) int { return cmp.Compare(gain(b), gain(a)) })
	return fixes
}
