package accesslog

import (
	"fmt"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/units"
)

// describe says what the mix stands for and what it lacks, in the file and to the user.
func (l *Log) describe(d *draft.Draft, h *host, off missing, m *mix) {
	say := func(line string) { d.Comments, d.Notes = append(d.Comments, line), append(d.Notes, line) }
	warn := func(format string, args ...any) {
		d.Comments = append(d.Comments, "Warning: "+fmt.Sprintf(format, args...)+".")
		d.Warnf(format, args...)
	}
	if h.first == 0 {
		say(fmt.Sprintf("The mix of %s. The log has no times, so its peak rate is unknown.", units.Count(float64(h.requests), "request")))
	} else {
		span := time.Duration(h.last-h.first+1) * time.Second
		say(fmt.Sprintf("The mix of %s in %v.", units.Count(float64(h.requests), "request"), span))
		peak := fmt.Sprintf("Peak rate: %s/s in the busiest second", units.Integer(int64(h.peak.second)))
		if span >= 2*time.Minute {
			peak += fmt.Sprintf(", %s/s in the busiest minute", units.Number(h.peak.minute))
		}
		say(peak + ".")
	}
	if skips := l.skips(); skips != "" {
		say(skips)
	}
	d.Comments = append(d.Comments, "Weights are percentages of the traffic.")
	if d.Auth == (draft.Auth{}) && d.Headers == nil {
		say("A log has no credentials: if the service wants some, add auth or setup.")
	}

	var causes []string
	for _, cause := range []struct {
		percent float64
		text    string
	}{{off.bodies, "needs a body, which a log lacks"}, {off.deletes, "deletes data"}, {off.keys, "needs keys that cannot be made up"}} {
		if cause.percent > 0 {
			causes = append(causes, units.Percent(cause.percent/100)+" "+cause.text)
		}
	}
	if len(causes) > 0 {
		warn("%s of the traffic is switched off, so a verdict holds only for the rest: %s",
			units.Percent((off.bodies+off.deletes+off.keys)/100), strings.Join(causes, "; "))
	}
	const worthSaying = 0.02
	requests := float64(h.requests)
	if share := m.rare / requests; share >= worthSaying {
		warn("%s of the traffic is on routes too rare to write, and is missing from the mix", units.Percent(share))
	}
	if share := m.otherQueries / requests; share >= worthSaying {
		warn("%s of the traffic has a rarer form of query, and is sent with the frequent ones of its route", units.Percent(share))
	}
	if share := float64(h.notModified) / requests; share >= worthSaying {
		warn("%s of the traffic was answered 304, but the scenario asks for whole replies", units.Percent(share))
	}
}

func (l *Log) skips() string {
	var counts []string
	for why, count := range l.skipped {
		if count > 0 {
			counts = append(counts, units.Integer(count)+" "+reasonNames[why])
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return "Requests skipped: " + strings.Join(counts, ", ") + "."
}

// comment tells what the log showed of each key.
func (r Route) comment() string {
	var lines []string
	for _, key := range r.Keys() {
		if key.Secret {
			continue
		}
		line := fmt.Sprintf("%s: %s seen", key.Name, units.Count(float64(key.Distinct), "value"))
		if !key.Even {
			line += ", the hottest in " + units.Percent(key.HottestShare) + " of requests"
		}
		if !key.Supplied && key.High-key.Low > 10*key.Distinct {
			line += "; if the range has gaps, import with --keys"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
