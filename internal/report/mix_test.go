package report

import (
	"html"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

const (
	checkout, search, history = "POST /checkout", "GET /search", "GET /history"

	stockSQL  = "UPDATE stock SET left = left - ? WHERE sku = $1"
	searchSQL = "SELECT id, name, price FROM products WHERE name = $1 ORDER BY price LIMIT ?"
	mailSQL   = "SELECT id, recipient, body FROM outbox WHERE sent_at IS NULL ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED"
)

// mixResult is constructed, like the other samples.
func mixResult() *result.Result {
	working := part(result.PartWorking, 21)
	r := &result.Result{
		Format: result.Format, Run: sampleRun(),
		Steps: []result.Step{
			sampleStep(1, 47, 21, working), sampleStep(4, 88, 45, working, part(result.PartRowLock, 24)),
			sampleStep(16, 93, 172, working, part(result.PartRowLock, 151)),
		},
		Verdict: result.Verdict{
			Limit: result.RowLock, Object: "public.stock", Node: "primary", Request: checkout, Statement: stockSQL, Confidence: result.Medium,
			Alternatives: []result.Alternative{{Limit: result.Pool, Test: "double the pool: if that is the limit, throughput rises"}},
			Ceiling:      new(93.0), IfLifted: new(190.0), IfLiftedLow: new(160.0), IfLiftedHigh: new(230.0), MoreReplicasHelp: new(false),
			Summary: "Ceiling: 93 req/s, set by one row of stock (sku = 42).\nPOST /checkout is 8% of the requests and holds the row for 134 ms: 1 / (8% × 134 ms) = 93 req/s.",
		},
		Ceilings: []result.Ceiling{
			{Node: "primary", Resource: result.RowLock, Object: "public.stock", Capacity: 1, DemandMS: 10.7, PerSecond: 93, Label: "one row of stock", Full: 1,
				Shares: []result.Share{{Class: checkout, Share: 1, DemandMS: 134}}},
			{Node: "standby-1", Resource: result.DBCPU, Capacity: 2, DemandMS: 10.4, PerSecond: 192, Label: "2 database cores", Full: 0.48,
				Shares: []result.Share{{Class: search, Share: 0.81, DemandMS: 12}, {Class: history, Share: 0.19, DemandMS: 9}}},
			{Node: "service", Resource: result.Pool, Capacity: 10, Background: 1, DemandMS: 21, PerSecond: 429, Label: "10 connections", Full: 0.3,
				Shares: []result.Share{
					{Class: checkout, Share: 0.35, DemandMS: 137}, {Class: "mailer", Background: true, Share: 0.33},
					{Class: search, Share: 0.25, DemandMS: 12}, {Class: history, Share: 0.07, DemandMS: 10},
				}},
			{Node: "primary", Resource: result.DBCPU, Capacity: 2, DemandMS: 1.6, PerSecond: 1250, Label: "2 database cores", Full: 0.07},
		},
		Findings: []result.Finding{
			{Kind: result.IdleInTransaction, Request: checkout, Evidence: []string{"It leaves its transaction open for 127 ms."}, Advice: "commit before the call"},
			{Kind: result.RoundTrips, Request: history, Evidence: []string{"It runs SELECT FROM lines 31 times."}},
			{Kind: result.StarvedUsers, When: &result.Period{AtSeconds: 25, Seconds: 7}, Evidence: []string{"2 of 16 users got no reply."}},
			{Kind: result.SameKey, Request: checkout, Evidence: []string{"It always sends the same sku."}},
		},
		Fixes: []result.Fix{
			{Advice: "move those 127 ms out of the transaction", Predicted: new(190.0), Low: new(160.0), High: new(230.0), Next: "the standby's cores"},
			{Advice: "then give the standby 4 cores", Predicted: new(340.0), Low: new(270.0), High: new(385.0), Hardware: true},
		},
		WouldNot: []string{"more replicas", "a larger pool"},
		Requests: []result.Class{
			{Name: search, Share: 0.7, Probed: true, BareMS: 13, DatabaseMS: 12, RoundTrips: 1, ServiceCPUMS: 0.6, DatabaseCPUMS: 12},
			{Name: history, Share: 0.22, BareMS: 21, DatabaseMS: 10},
			{Name: checkout, Share: 0.08, Probed: true, BareMS: 139, DatabaseMS: 137, RoundTrips: 4, ServiceCPUMS: 1.1, DatabaseCPUMS: 2.3},
		},
		Background: []result.Background{
			{Name: "mailer", Application: "mailer", Role: "shop", Statement: mailSQL, Connections: 1, InService: true},
			{Name: "reports", Role: "reports", Connections: 0.4},
		},
		Statements: []result.Statement{
			{Text: stockSQL, Request: checkout, MSPerRequest: 151, LockMSPerRequest: 150, CallsPerRequest: 0.08, Source: "tap"},
			{Text: searchSQL, Request: search, MSPerRequest: 8.4, CallsPerRequest: 0.7, Source: "tap"},
			{Text: "INSERT INTO orders (sku) VALUES (?)", Request: checkout, MSPerRequest: 0.1, CallsPerRequest: 0.08, Source: "tap"},
		},
		Tap: &result.Tap{StatementsPerRequest: 8, RoundTripsPerRequest: 8, OwnShare: 0.01, Transactions: []result.Transaction{
			{Request: checkout, PerRequest: 0.08, TotalMS: 135, Steps: []result.TransactionStep{
				{Label: "UPDATE stock", Text: stockSQL, Calls: 1, ServerMS: 1}, {Label: "COMMIT", Text: "COMMIT", Calls: 1, GapMS: 127, ServerMS: 7, Commit: true},
			}, Locks: []result.LockSpan{{Lock: result.RowLock, Object: "public.stock", FromMS: 1, ToMS: 135}}},
			{Request: search, PerRequest: 0.7, TotalMS: 12, Steps: []result.TransactionStep{{Label: "SELECT FROM products", Text: searchSQL, Calls: 1, ServerMS: 12}}},
		}},
	}
	r.Run.Target = "http://localhost:8080"
	for i := range r.Steps {
		step := &r.Steps[i]
		for _, c := range r.Requests {
			ms := c.BareMS
			if c.Name == checkout {
				ms *= float64(step.Users)
			}
			step.Requests = append(step.Requests, result.Request{Name: c.Name, Figures: sampleStep(0, 0, ms).Figures, Throughput: c.Share * step.Throughput})
		}
		own := step.Throughput / 100
		step.CPU = &result.CPU{
			Cores: 2, Busy: own + 0.7, Generator: 0.1 * own, Service: new(0.3 * own), Database: new(0.6 * own),
			Others: []result.ProgramCPU{{Name: "ffmpeg", Cores: 0.5}}, Unaccounted: 0.2,
		}
	}
	r.Timeline = sampleTimeline(r, 12)
	return r
}

func stallResult() *result.Result {
	stall := result.Period{AtSeconds: 16, Seconds: 4}
	r := &result.Result{
		Run: sampleRun(), Steps: []result.Step{sampleStep(4, 355, 11), sampleStep(16, 360, 44)},
		Verdict:  result.Verdict{Limit: result.Unknown, Confidence: result.Low, Summary: "No limit is named: the top step stalled."},
		Findings: []result.Finding{{Kind: result.Stall, When: &stall, Evidence: []string{"No reply came."}}},
	}
	r.Timeline = sampleTimeline(r, 12)
	for i := 16; i < 20; i++ {
		r.Timeline[i].Throughput, r.Timeline[i].P95MS = 0, 0
	}
	top := &r.Steps[1]
	top.Throughput, top.SteadyThroughput, top.Stalls, top.Events = 216, 360, []result.Period{stall}, []string{"stall"}
	return r
}

func TestEveryFormatNamesTheClassesTheRangeAndTheStall(t *testing.T) {
	verdict := []string{"confidence: medium", checkout, "pool: double the pool"}
	whole := append([]string{
		"UPDATE stock SET left", "about 190 req/s (likely 160 to 230)", "needs more hardware", "2 database cores on standby-1", "(10 - 1) / 21 ms", "GET /search 81% (12 ms each)",
		`"mailer" (role shop) keeps 1 of the service's own connections busy`, "ffmpeg 0.5, unaccounted 0.2", "for 7 s from second 25",
		"not measured alone", "139 ms", "556 ms", "2.22 s",
	}, verdict...)
	for extension, write := range samples()["mix"].formats() {
		phrases := whole
		if extension == "xml" {
			phrases = verdict
		}
		text := strings.Join(strings.Fields(html.UnescapeString(withoutAssets(written(t, write)))), " ")
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				t.Errorf("the %s report lacks %q", extension, phrase)
			}
		}
		if strings.Contains(text, "up to") {
			t.Errorf("the %s report gives a prediction as a bound", extension)
		}
	}
	for extension, write := range samples()["stall"].formats() {
		if text := written(t, write); !strings.Contains(text, "stalled") || !strings.Contains(text, "for 4 s from second 16") {
			t.Errorf("the %s report lacks the stall", extension)
		}
	}
}

func TestClassesAddNoLineToTheReportOfOneRequest(t *testing.T) {
	const name = "POST /tours"
	r := rowLockResult()
	r.Verdict.Request, r.Verdict.Statement, r.Verdict.Node, r.Verdict.Confidence = name, updateSQL, "primary", result.High
	r.Requests = []result.Class{{Name: name, Share: 1, Probed: true, BareMS: 119}}
	r.Findings[0].Request, r.Statements[0].Request, r.Tap.Transactions[0].Request = name, name, name
	r.Fixes[0].Low, r.Fixes[0].High = new(38.0), new(44.0)
	r.Steps[2].CPU = &result.CPU{Cores: 2, Busy: 0.4, Unaccounted: 0.02}
	for i := range r.Ceilings {
		r.Ceilings[i].Node, r.Ceilings[i].Full, r.Ceilings[i].Shares = "primary", 0.5, []result.Share{{Class: name, Share: 1, DemandMS: 119}}
	}
	for _, extension := range []string{"txt", "md"} {
		got, plain := written(t, resultSample(r).formats()[extension]), written(t, samples()["rowlock"].formats()[extension])
		if strings.Count(got, "\n") != strings.Count(plain, "\n") || !strings.Contains(got, "confidence: high") {
			t.Errorf("the %s report grew, or lacks the confidence:\n%s", extension, got)
		}
	}
}

func TestTheLimitsRungIsOnTheVerdictsNode(t *testing.T) {
	r := mixResult()
	r.Verdict = result.Verdict{Limit: result.DBCPU, Node: "primary", Background: "reports"}
	text := written(t, resultSample(r).on(Terminal{}))
	for line := range strings.Lines(text) {
		if strings.Contains(line, "← the limit") != strings.Contains(line, "cores on primary") {
			t.Errorf("the mark is wrong in %q", line)
		}
	}
	if !strings.Contains(text, `background "reports", on primary`) {
		t.Errorf("the culprit is not named:\n%s", text)
	}
}
