package explain

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// maxStalls is how many stalls get a finding each.
const maxStalls = 10

// When is a period as a result has it.
func When(p facts.Period) result.Period {
	return result.Period{AtSeconds: p.From.Seconds(), Seconds: p.Length().Seconds()}
}

func (c Case) stalls() (findings []result.Finding) {
	for _, stall := range c.Stalls {
		if stall.Usual || stall.Level == c.Top && c.PoolStuck() || len(findings) == maxStalls {
			continue
		}
		f := result.Finding{
			Kind: result.Stall, Object: "service", When: new(When(stall.Period)), Evidence: []string{c.stallSentence(stall)},
			Advice: "Look in the service's log at that time for a collector's pause, a deployment, a blocked event loop or a hung outside call.",
		}
		switch q := stall.Behind; {
		case stall.Own:
			f.Object, f.Advice = "chokepoint", "Latencies of that time are the tool's, not the service's. See whether its host was suspended, swapping or throttled."
		case q != nil:
			f.Node = NodeOf(stall.On)
			f.Object, f.Advice = q.Object, "Shorten that transaction, or give it a lock_timeout."
			f.Evidence = append(f.Evidence, fmt.Sprintf("Meanwhile requests waited for %s, behind %s, whose latest statement was %s.",
				lockLabel(q.Limit, q.Object, 1), clientName(stall.On.Run.Clients[q.HolderClients.Top()]), c.quote(q.HolderStatements.Top())))
		case stall.Failed > 0:
			f.Evidence = append(f.Evidence, units.Count(float64(stall.Failed), "request")+" failed around it.")
		}
		findings = append(findings, f)
	}
	return findings
}

func (c Case) stallSentence(stall study.Stall) string {
	length := units.Millis(facts.MS(stall.Length()))
	switch {
	case stall.Own:
		return fmt.Sprintf("chokepoint itself did not run for %s, at %s.", length, load(stall.Level))
	case stall.Open:
		return fmt.Sprintf("The replies stopped at %s, and had not come back %s later, when the step ended.", load(stall.Level), length)
	}
	return fmt.Sprintf("No request succeeded for %s, at %s.", length, load(stall.Level))
}

func (c Case) starvedUsers() (findings []result.Finding) {
	for _, starved := range c.Starved() {
		findings = append(findings, result.Finding{
			Kind: result.StarvedUsers, When: new(When(starved.Period)),
			Evidence: []string{
				fmt.Sprintf("At %s, %s had waited for up to %s while others were served in %s.", load(starved.Level),
					units.Count(float64(starved.Count), "request"), units.Millis(facts.MS(starved.Length())), units.Millis(starved.UsualMS)),
				"The step's latencies leave out a request that began in the warm-up.",
			},
			Advice: "Look for a queue that serves the latest first, a worker that keeps to one connection, or an unfair lock.",
		})
	}
	return findings
}

func (c Case) backgroundWork() (findings []result.Finding) {
	for _, source := range c.Sources {
		if !c.Notable(source) {
			continue
		}
		text := fmt.Sprintf("%s keeps %s busy, whatever the load", c.sourceName(source.Name), count(source.Busy, "connection"))
		if source.InPool {
			text = fmt.Sprintf("Background work of %s keeps %s of the service's own pool busy, whatever the load", clientName(source.Client), count(source.Busy, "connection"))
		}
		if books := c.Top.CPU; books != nil && books.Background[source.Name] >= marks.Negligible {
			text += ", and takes " + count(books.Background[source.Name], "core")
		}
		f := result.Finding{Kind: result.BackgroundWork, Object: source.Name, Evidence: []string{text + "."}}
		if id := source.Statements.Top(); id != 0 {
			if idle := facts.Ratio(source.Parts[result.PartIdleTx], source.Busy); idle >= marks.Half {
				f.Evidence = append(f.Evidence, fmt.Sprintf("For %s of that time it is idle in a transaction, after %s.", units.Percent(idle), c.quote(id)))
			} else {
				f.Evidence = append(f.Evidence, "Most of that is "+c.quote(id)+".")
			}
		}
		if r := c.ownLimit(); r != nil && c.culprit(*r) == source.Name {
			f.Advice = "It uses up the limit: see the first fix."
		} else {
			f.Evidence = append(f.Evidence, "It is charged to no request.")
		}
		findings = append(findings, f)
	}
	return findings
}
