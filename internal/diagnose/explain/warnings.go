package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// warnings give the reasons to distrust the test, the gravest first.
func (c Case) warnings(limit result.Limit) []string {
	warnings := []string{}
	switch end := c.Run.End; {
	case end == nil:
		warnings = append(warnings, "the run was killed, or its recording is cut short; this is what had been saved")
	case end.Reason == record.EndInterrupted:
		warnings = append(warnings, "the run was interrupted; this is what had been measured")
	case end.Reason == record.EndFailed:
		warnings = append(warnings, "the run stopped early: "+end.Detail)
	}
	for _, server := range c.eachServer() {
		if server.Run.Server != nil && !server.Run.Server.Monitor {
			warnings = append(warnings, "the role sees only its own role's activity"+server.where()+". "+server.grantAdvice())
		}
	}
	warnings = append(warnings, c.notices(record.NoticeWarning, record.NoticeLost)...)
	if c.Top == nil {
		return warnings
	}
	warnings = append(warnings, c.mostlyErrors(), c.droppedRequests(), c.unusedPooler())
	for _, server := range c.eachServer() {
		warnings = append(warnings, server.unusedDatabase(), server.silentTap(), server.cutStatements())
	}
	return slices.DeleteFunc(append(warnings,
		c.oneKey(), c.unseenLock(), c.drift(),
		c.coldStart(), c.noisyHost(), c.workAfterLoad(), c.fewHOTUpdates(), c.fewRequests(limit),
	), func(text string) bool { return text == "" })
}

// notices returns what the collectors said, with the name of any further node that it is about.
func (c Case) notices(kinds ...record.NoticeKind) (texts []string) {
	for i, s := range c.System {
		for _, n := range s.Run.Notices {
			if !slices.Contains(kinds, n.Kind) || i > 0 && !n.OfServer() || c.foundAnyway(n) {
				continue
			}
			if node := cmp.Or(n.Node, s.Run.Node); node != record.NodeDatabase && n.Source != record.SourceHost && !strings.Contains(n.Text, node) {
				n.Text = node + ": " + n.Text
			}
			texts = append(texts, n.Text)
		}
	}
	return texts
}

// foundAnyway reports whether the host did not find a node whose CPU time is known
// all the same: from an endpoint, or as the programs behind the port's owner.
func (c Case) foundAnyway(n record.Notice) bool {
	_, exported := c.Run.RemoteScopes[n.Node]
	return n.Source == record.SourceHost && n.Kind == record.NoticeUnavailable && (exported || c.FoundService() && strings.Contains(n.Text, "service's CPU"))
}

func (c Case) mostlyErrors() string {
	for _, l := range c.Levels {
		statuses := facts.Tally[int]{}
		for status, n := range l.Total.Statuses {
			if status/100 == 3 && status != 304 {
				statuses[status] = float64(n)
			}
		}
		if l.FailedShare-l.ErrorShare(record.ErrorInterrupted) > marks.Half {
			return fmt.Sprintf("MOST REQUESTS FAILED at %s (%s): the figures describe errors, not the service's work", load(l), commonestError(l))
		}
		if statuses.Sum() > marks.Half*float64(l.Total.Scheduled) {
			return fmt.Sprintf("MOST REPLIES WERE REDIRECTS (%d), not 2xx, at %s. They are not followed; a missing login does this", statuses.Top(), load(l))
		}
	}
	return ""
}

func (c Case) droppedRequests() string {
	if n := c.Top.Total.Dropped; n > 0 && c.Run.End != nil && c.Run.End.Reason == record.EndComplete {
		return fmt.Sprintf("%s were dropped unsent at %s, as the backlog was full; the latencies leave them out", units.Count(float64(n), "request"), load(c.Top))
	}
	return ""
}

func (c Case) unusedDatabase() string {
	if !c.SeesDatabase() || c.Watching() || c.Top.Ended.EndedOK == 0 {
		return ""
	}
	if !c.UsesDatabase() {
		if c.Others().Any((*study.Study).UsesDatabase) {
			return ""
		}
		return fmt.Sprintf("the service does not seem to use the database %s: the load caused no work there", c.Run.Server.Database)
	}
	for _, client := range c.Clients() {
		if !c.InWatchedDatabase(client) {
			return fmt.Sprintf("the service does not seem to use the database %s but %s; point --db there for its tables and counters", c.Run.Server.Database, client.Database)
		}
	}
	return ""
}

func (c Case) unusedPooler() string {
	for _, node := range c.Poolers() {
		used := c.System.Any(func(s *study.Study) bool {
			return slices.ContainsFunc(s.Pools(s.Top), func(p facts.PoolUse) bool { return p.Node == node || slices.Contains(p.Twins, node) })
		})
		if !used && !slices.Contains(c.Top.Lost, node) && c.Top.Ended.EndedOK > 0 {
			return "the service does not seem to use " + node + ": the load passed none of its pools to a watched server"
		}
	}
	return ""
}

func (c Case) silentTap() string {
	tap := c.Run.Header.Tap
	if tap == nil || slices.ContainsFunc(c.Run.Steps, func(step *facts.Step) bool { return step.Tap.RoundTrips+step.Tap.Connects > 0 }) {
		if dropped := c.Top.Tap.Dropped; dropped > 0 {
			return fmt.Sprintf("the tap dropped %s, so its counts are low", units.Count(float64(dropped), "observation"))
		}
		return ""
	}
	if c.Others().Any((*study.Study).Tapped) {
		return fmt.Sprintf("the tap before %s, at %s, saw no traffic: the load does not use that server, or reaches it another way", c.serverName(), tap.Listen)
	}
	return fmt.Sprintf("the tap saw no traffic. Point the service's database host and port at %s, and restart it; `chokepoint tap` stays up between runs", tap.Listen)
}

func (c Case) oneKey() string {
	if how := c.sameData(); how != "" {
		return how + "; real traffic may spread over many keys"
	}
	return ""
}

// unseenLock warns of a row that has no waiters only because the limit lets one request through at a time.
func (c Case) unseenLock() string {
	if c.limit() == nil {
		return ""
	}
	var tables []string
	lowest := math.Inf(1)
	for _, r := range c.Judgement.Resources {
		if r.Is(model.Suspected) && r.Limit == result.RowLock && r.Server == c.Run.Node && r.MeanMS(c.Judgement.Weights) > 0 {
			tables, lowest = append(tables, shortName(r.Object)), min(lowest, r.Ceiling(c.Judgement.Weights))
		}
	}
	if tables == nil || c.queue() == nil && !c.is(result.ServiceSerial) {
		return ""
	}
	return fmt.Sprintf("the holder also writes %s; a hot row there would show no waiter, and would cap a fix at as little as %s. --tap can tell",
		strings.Join(tables[:min(len(tables), marks.FewRequests)], ", "), c.rate(max(lowest, c.limit().PerSecond())))
}

// drift compares the two halves of each step.
func (c Case) drift() string {
	for _, l := range c.Levels {
		// A mix's pace swings with the rare requests that a half happens to draw.
		n := len(l.Intervals)
		if n < marks.FewRows || l.Unsteady || c.Mixed() && l.Rate*l.Seconds()*c.Classes[len(c.Classes)-1].Weight < marks.ManyTrips*marks.EnoughSamples {
			continue
		}
		var ended, seconds [2]float64
		for i, v := range l.Intervals {
			ended[2*i/n] += float64(v.OK)
			seconds[2*i/n] += v.Length().Seconds()
		}
		first, second := facts.Ratio(ended[0], seconds[0]), facts.Ratio(ended[1], seconds[1])
		// Requests that end in bursts move a whole burst from one half to the other.
		lump := 2 * max(l.Rate*c.BareMS/1000, marks.EdgeRequests) / seconds[0]
		if math.Abs(second-first) > marks.Drift*max(first, second)+lump {
			return fmt.Sprintf("throughput drifted from %s to %s within the step at %s; give it a longer --warmup or --duration", c.rate(first), c.rate(second), load(l))
		}
	}
	return ""
}

func (c Case) coldStart() string {
	if len(c.Ones) < 2 {
		return ""
	}
	first, last := c.Ones[0].MeanForMixMS(c.Top), c.Ones[len(c.Ones)-1].MeanForMixMS(c.Top)
	if min(first, last) == 0 || max(first, last) < marks.Grown*min(first, last)+1 || c.ForeignQueue() != nil {
		return ""
	}
	cause := "the service was cold, or the host disturbed"
	if last > first {
		cause = "the load left the service slower, or the host was disturbed"
	}
	return fmt.Sprintf("one user took %s at the start and %s at the end: %s. The faster figure was used", units.Millis(first), units.Millis(last), cause)
}

func (c Case) noisyHost() string {
	books := c.Top.CPU
	if books == nil || books.Service == nil || books.Busy < marks.Full.Middle()*books.Cores || books.Strangers.Sum() < marks.Broken*books.Cores {
		return ""
	}
	text := fmt.Sprintf("other programs took %s of this host's %s during the top step", units.Number(books.Strangers.Sum()), count(books.Cores, "core"))
	if name := books.Strangers.Top(); name != "" {
		text += ", most of all " + name
	}
	return text
}

func (c Case) workAfterLoad() string {
	if c.Settle == nil || c.Settle.DB.Busy < marks.Much || c.PoolStuck() || c.Rest != nil && c.Rest.DB.Busy > c.Settle.DB.Busy/2 {
		return ""
	}
	return fmt.Sprintf("work went on after the load stopped (%s busy): the replies' throughput may be more than the service can keep up", count(c.Settle.DB.Busy, "backend"))
}

func (c Case) fewHOTUpdates() string {
	if text, matters := c.hotUpdates(); matters {
		return text
	}
	return ""
}

func (c Case) fewRequests(limit result.Limit) string {
	for _, l := range c.Levels {
		if n := l.Total.OK.Count(); n > 0 && n < 20 || n > 0 && n < 100 && l == c.Top && limit != result.Unknown {
			percentile := "p99"
			if n < 20 {
				percentile = "p95"
			}
			return fmt.Sprintf("the step at %s has only %s, too few for a %s; give it a longer --duration", load(l), units.Count(float64(n), "request"), percentile)
		}
	}
	return ""
}
