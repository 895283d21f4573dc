package main

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/systems"
)

// The capacity is checked at these multiples of it, for a part of -check-time.
// They are too short to decide a grade.
const (
	underCapacity, overCapacity = 0.85, 1.2
	briefly                     = 0.5
)

var deniesReplicas = regexp.MustCompile(`(?i)no number of replicas`)

// expect measures a setting, says what came of it, and reports whether that was as wanted.
func (m *mark) expect(check checker, what string, setting systems.Setting, perSecond, share float64, toHold bool) bool {
	outcome, err := check(setting, perSecond, share)
	if err != nil {
		m.say("%s, at %.1f req/s: NOT MEASURED: %v", what, perSecond, err)
		return false
	}
	word := "fails"
	if outcome.Held {
		word = "holds"
	}
	if outcome.Held != toHold {
		word = strings.ToUpper(word)
	}
	m.say("%s, at %.1f req/s: %s (%s)", what, perSecond, word, outcome.Figures)
	return outcome.Held == toHold
}

// judge measures from the fewest changes to the most, since SQL is not undone.
func (p planSearch) judge(found *result.Capacity, seconds float64, check checker) (m mark) {
	m.say("%.1f req/s%s, broken by %s at %.1f, in %.0f s", found.Rate, unconfirmed(found), found.BrokenBy, found.FailsAt, seconds)
	goal := growth * found.Rate
	settings := p.follow(found.Plan, &m)
	m.expect(check, fmt.Sprint("unchanged, at ", underCapacity, " of it"), settings[0], underCapacity*found.Rate, briefly, true)
	m.expect(check, fmt.Sprint("unchanged, at ", overCapacity, " of it"), settings[0], overCapacity*found.Rate, briefly, false)
	rightOnReplicas := p.Futile == nil || p.judgeReplicas(found, check, &m)

	whole, steps := settings[len(settings)-1], len(found.Plan)
	var needed, enough bool
	if steps == 0 {
		m.say("THERE IS NO PLAN: %s", found.Outlook)
	} else {
		before := found.Rate
		if steps > 1 {
			before = found.Plan[steps-2].Reaches
		}
		needed = m.expect(check, fmt.Sprintf("without the last step, said to reach %.1f", before), settings[steps-1], goal, 1, false)
		enough = m.expect(check, fmt.Sprintf("the whole plan, said to reach %.1f", found.Plan[steps-1].Reaches), whole, goal, 1, true)
	}
	if !enough {
		// This tells a poor plan from a goal that is out of reach.
		own, _ := p.Parse(p.Solution)
		own.SQL, own.Fixes = whole.SQL, slices.Concat(own.Fixes, whole.Fixes)
		m.expect(check, "the case's own solution, with the plan's code and SQL", own, goal, 1, true)
	}
	promised := found.Reachable != nil && *found.Reachable
	if steps > 0 && !promised {
		m.say("THE PLAN IS NOT SAID TO GET THERE: %s", found.Outlook)
	}
	m.passed = needed && enough && promised && rightOnReplicas
	return m
}

// follow returns the setting before any step, and after each.
func (p planSearch) follow(plan []result.PlanStep, m *mark) []systems.Setting {
	settings := []systems.Setting{{}}
	for i, step := range plan {
		next, applied := p.Apply(settings[i], step)
		settings = append(settings, next)
		m.steps.count(applied)
		gives := "gives " + next.String()
		if !applied {
			gives = "MATCHES NOTHING: " + step.Advice
		}
		about := strings.Join(strings.Fields(strings.Join([]string{string(step.Limit), step.Object, step.Node, step.Request}, " ")), " ")
		m.say("%d. %s (%s), said to reach %.1f (%.1f to %.1f), %s", i+1, step.Remedy, about, step.Reaches, step.Low, step.High, gives)
	}
	return settings
}

// judgeReplicas is for a case in which none will do. The answer must say so, and
// not begin by adding some.
func (p planSearch) judgeReplicas(found *result.Capacity, check checker, m *mark) bool {
	futile := m.expect(check, p.Futile.String(), *p.Futile, growth*found.Rate, 1, false)
	said := deniesReplicas.MatchString(found.Outlook) && (len(found.Plan) == 0 || found.Plan[0].Replicas <= p.Replicas())
	if !said {
		m.say("IT DOES NOT SAY THAT NO NUMBER OF REPLICAS WILL DO, or adds some first: %s", found.Outlook)
	}
	return futile && said
}

// showSound finds the capacity with the scorer's own load, and then tries the
// case's solution at the goal, whole and without each change.
func (p planSearch) showSound(ctx context.Context, opts options, seed uint64, dir string) (m mark) {
	// Each setting gets a new server, since SQL is not undone.
	measure := func(use func(checker) error) error {
		s, err := p.open(ctx, opts, tool{}, seed, dir)
		if err != nil {
			return err
		}
		defer func() { _ = s.close() }() // nothing that was measured depends on it
		return use(s.check)
	}
	holds, fails := 16.0, 64.0 // every case is drawn to lie between
	err := measure(func(check checker) error {
		for range 4 {
			rate := math.Sqrt(holds * fails)
			outcome, err := check(systems.Setting{}, rate, briefly)
			if err != nil {
				return err
			}
			if outcome.Held {
				holds = rate
			} else {
				fails = rate
			}
		}
		return nil
	})
	m.say("takes between %.1f and %.1f req/s", holds, fails)
	m.passed = holds > 16 && fails < 64
	goal := growth * math.Sqrt(holds*fails)
	try := func(changes []string, toHold bool) {
		if err != nil {
			return
		}
		err = measure(func(check checker) error {
			setting, err := p.Parse(changes)
			m.passed = err == nil && m.expect(check, setting.String(), setting, goal, 1, toHold) && m.passed
			return err
		})
	}
	for i := range p.Solution {
		try(slices.Delete(slices.Clone(p.Solution), i, i+1), false)
	}
	if p.Futile != nil {
		try(p.Futile.Changes(), false)
	}
	if try(p.Solution, true); err != nil {
		return failure(err)
	}
	return m
}
