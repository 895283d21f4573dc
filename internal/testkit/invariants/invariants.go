// Package invariants owns the ways in which every result must agree with
// itself. Tests and the scorer check them on each recording that they diagnose.
package invariants

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

// rounding allows for figures that are printed to three digits.
const rounding = 1.006

// Broken lists the invariants that a result breaks.
func Broken(r *result.Result) []string {
	c := &checker{Result: r}
	if _, err := json.Marshal(r); err != nil {
		c.want(false, "every figure is a number: %v", err)
	}
	c.want(r.Steps != nil && r.Ceilings != nil && r.Findings != nil && r.Fixes != nil && r.WouldNot != nil && r.RuledOut != nil && r.NotChecked != nil && r.Warnings != nil,
		"no list is null")
	c.verdict()
	c.ladder()
	c.fixes()
	c.advice()
	c.books()
	return c.broken
}

type checker struct {
	*result.Result
	broken []string
}

func (c *checker) want(holds bool, format string, args ...any) {
	if !holds {
		c.broken = append(c.broken, fmt.Sprintf(format, args...))
	}
}

func (c *checker) named() bool {
	return c.Verdict.Limit != result.None && c.Verdict.Limit != result.Unknown
}

// steady is a step's throughput outside its stalls.
func steady(step result.Step) float64 {
	if len(step.Stalls) > 0 {
		return step.SteadyThroughput
	}
	return step.Throughput
}

func (c *checker) verdict() {
	v := c.Verdict
	c.want(v.Confidence != "", "a verdict has a confidence")
	c.want(c.named() == (v.Ceiling != nil), "a verdict has a ceiling just when it names a limit")
	c.want(c.named() || v.IfLifted == nil && v.MoreReplicasHelp == nil, "no limit, no prediction")
	c.want(v.Request == "" || v.Background == "", "either a request or background work is at fault")
	c.want(!slices.ContainsFunc(v.Alternatives, func(a result.Alternative) bool { return a.Limit == v.Limit && a.Object == v.Object || a.Test == "" }),
		"an alternative is another limit, and has a test")
	if v.Ceiling == nil {
		return
	}
	c.want(*v.Ceiling*rounding >= steady(c.TopStep()), "the ceiling, %.4g, is not below the top step's %.4g", *v.Ceiling, steady(c.TopStep()))
	for _, step := range c.Steps {
		// Background work need not take as much in every step.
		c.want(v.Background != "" || *v.Ceiling*rounding >= steady(step), "the ceiling, %.4g, is not below a step's %.4g", *v.Ceiling, steady(step))
	}
	if p := c.Proof; p != nil && p.Outcome == "confirmed" {
		c.want(*v.Ceiling*rounding >= p.Arms[0].Measured, "a proved ceiling, %.4g, is not below its control's %.4g", *v.Ceiling, p.Arms[0].Measured)
	}
}

func (c *checker) ladder() {
	for i, rung := range c.Ceilings {
		c.want(i == 0 || rung.PerSecond*rounding >= c.Ceilings[i-1].PerSecond, "the ladder is in order at %s", rung.Label)
		c.want(math.Abs(rung.PerSecond*rung.DemandMS/1000-(rung.Capacity-rung.Background)) <= (rounding-1)*rung.Capacity || rung.PerSecond == 0,
			"the rung of %s is its capacity, less the background, over its demand", rung.Label)
		c.want(rung.PerSecond*rounding >= steady(c.TopStep()), "the rung of %s, %.4g, is not below what was measured", rung.Label, rung.PerSecond)
		var shares float64
		for _, share := range rung.Shares {
			shares += share.Share
		}
		c.want(len(rung.Shares) == 0 || math.Abs(shares-1) < rounding-1, "the shares of %s add up to the whole", rung.Label)
	}
	if c.named() {
		first := c.Ceilings[0]
		c.want(first.Resource == c.Verdict.Limit && first.Object == c.Verdict.Object && first.PerSecond == *c.Verdict.Ceiling, "the limit is the lowest rung")
	}
}

func (c *checker) fixes() {
	for i, fix := range c.Fixes {
		c.want(i == 0 || fix.Hardware || !c.Fixes[i-1].Hardware, "more hardware comes last")
		if fix.Predicted == nil {
			continue
		}
		c.want(*fix.Low <= *fix.Predicted && *fix.Predicted <= *fix.High && *fix.High <= 3**fix.Low, "a prediction lies in its range, whose top is at most three times its bottom: %s", fix.Advice)
		c.want(*fix.Predicted*rounding >= min(steady(c.TopStep()), c.offered()), "a fix loses nothing: %s", fix.Advice)
		for _, rung := range c.Ceilings {
			// Unless the fix changes that rung, in which case it quotes another demand.
			c.want(fix.Hardware || !strings.HasPrefix(fix.Next, rung.Label+" / ") || !near(millis(fix.Next), rung.DemandMS) || rung.Background > 0 || *fix.Predicted <= rung.PerSecond*rounding,
				"%.4g is not promised above the next rung, %s at %.4g", *fix.Predicted, rung.Label, rung.PerSecond)
		}
	}
	if lifted := c.Verdict.IfLifted; lifted != nil {
		c.want(c.Fixes[0].Predicted != nil && *c.Fixes[0].Predicted == *lifted && !c.Fixes[0].Hardware, "if_lifted is the first fix's figure, on the same hardware")
	}
}

func (c *checker) offered() float64 {
	if rate := c.TopStep().Rate; rate > 0 {
		return rate
	}
	return math.Inf(1)
}

var (
	timeWritten = regexp.MustCompile(`([\d.,]+) (ms|s)\b`)
	poolAsked   = regexp.MustCompile(`to (\d+) connections in all.*room for (\d+)`)
)

// millis reads the first time in a text; 0 if it has none.
func millis(text string) float64 {
	match := timeWritten.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64)
	if match[2] == "s" {
		return 1000 * value
	}
	return value
}

func near(a, b float64) bool { return a <= b*rounding && b <= a*rounding }

func (c *checker) advice() {
	var holdMS float64
	if c.named() {
		for _, share := range c.Ceilings[0].Shares {
			holdMS = max(holdMS, share.DemandMS)
		}
	}
	for _, fix := range c.Fixes {
		if !fix.Then && holdMS > 0 && (strings.Contains(fix.Advice, "move the ") || strings.Contains(fix.Advice, "back during")) {
			c.want(millis(fix.Advice) <= holdMS*rounding, "no more is moved out of a hold than its %.3g ms: %s", holdMS, fix.Advice)
		}
		if match := poolAsked.FindStringSubmatch(fix.Advice); match != nil {
			asked, _ := strconv.Atoi(match[1])
			room, _ := strconv.Atoi(match[2])
			c.want(asked <= room, "a pool fits the server: %s", fix.Advice)
		}
	}
	help := c.Verdict.MoreReplicasHelp
	c.want(help == nil || !*help || !strings.Contains(strings.Join(c.WouldNot, "\n"), "more replicas"), "more replicas do not both help and not help")
	churns := slices.ContainsFunc(c.Findings, func(f result.Finding) bool { return f.Kind == result.ConnectionChurn })
	c.want(!churns || !slices.Contains(c.WouldNot, "PgBouncer"), "PgBouncer is not dismissed beside costly reconnects")
	c.want(c.Verdict.Limit != result.Pool || c.Verdict.Background != "" || *c.Verdict.Ceiling == 0 || !slices.ContainsFunc(c.RuledOut, func(text string) bool { return strings.HasPrefix(text, "the pool") }),
		"the limit is not ruled out")
}

func (c *checker) books() {
	for _, step := range c.Steps {
		var shares float64
		for _, request := range step.Requests {
			shares += request.Throughput
		}
		c.want(len(step.Requests) == 0 || step.OK == 0 || near(shares, step.Throughput), "a step's requests add up to its throughput")
		if cpu := step.CPU; cpu != nil {
			used := cpu.Generator + cpu.Unaccounted
			for _, part := range []*float64{cpu.Database, cpu.Service} {
				if part != nil {
					used += *part
				}
			}
			for _, other := range cpu.Others {
				used += other.Cores
			}
			// Programs too small to list are the difference.
			c.want(used >= cpu.Busy-0.1*cpu.Cores, "a step's busy cores, %.3g, are all accounted for: %.3g", cpu.Busy, used)
		}
	}
}
