package report

import (
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/chokepoint/chokepoint/internal/record"
)

// display holds the lines that a terminal would show.
type display struct {
	mu    sync.Mutex
	lines []string
}

var erase = regexp.MustCompile("^\r\x1b\\[(\\d+)A\x1b\\[J")

func (d *display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	text := string(p)
	if match := erase.FindStringSubmatch(text); match != nil {
		n, _ := strconv.Atoi(match[1])
		d.lines, text = d.lines[:len(d.lines)-n], text[len(match[0]):]
	}
	for line := range strings.Lines(text) {
		d.lines = append(d.lines, line)
	}
	return len(p), nil
}

func (d *display) expect(t *testing.T, want string) {
	t.Helper()
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	if got := strings.Join(d.lines, ""); got != want {
		t.Errorf("the terminal shows\n%s\nwant\n%s", got, want)
	}
}

func phase(name record.PhaseName) record.Record {
	return record.Record{Phase: &record.Phase{Name: name}}
}

var contended = &record.Activity{Backends: []record.Backend{
	{State: record.StateActive, Wait: "Lock:tuple"}, {State: record.StateActive, Wait: "Lock:tuple"},
	{State: record.StateIdleTx}, {State: record.StateIdle},
}}

// startStep plays a warm-up and then one measured second of a step.
func startStep(l *Live, purpose record.Purpose) {
	var latency record.Histogram
	latency.Add(120 * time.Millisecond)
	l.Observe(record.Record{Step: &record.Step{Purpose: purpose, Users: 4, Duration: 10 * time.Second}})
	l.Observe(phase(record.PhaseWarmup))
	l.Observe(record.Record{Load: &record.Load{Span: time.Second, EndedOK: 999}})
	l.Observe(phase(record.PhaseMeasure))
	l.Observe(record.Record{At: 3 * time.Second, Activity: contended})
	l.Observe(record.Record{At: 3 * time.Second, Load: &record.Load{
		Span: time.Second, EndedOK: 8, Requests: []record.Requests{{OK: latency, Errors: map[string]int64{"503": 2}}},
	}})
}

const finishedStep = "step 1, 4 users: 8 req/s, p95 120 ms, failed: HTTP 503 × 2\n"

func TestAPipeGetsOneLineForEachLoadStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d display
		l := NewLive(&d, Terminal{})
		for _, purpose := range []record.Purpose{record.PurposeBaseline, record.PurposeLoad, record.PurposeProof} {
			startStep(l, purpose)
			time.Sleep(time.Second)
			l.Observe(phase(record.PhaseDone))
		}
		l.Close()
		l.Close()
		d.expect(t, finishedStep)
	})
}

func TestATerminalIsRedrawnInPlaceAndKeepsOnlyFinishedLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d display
		l := NewLive(&d, Terminal{Interactive: true})
		l.SetTitle("pool\x1b")
		startStep(l, record.PurposeLoad)
		time.Sleep(5 * time.Second)
		d.expect(t, "pool\ufffd · step 1, 4 users  ████████░░░░░░░░  5s left\n"+
			"  8.00 req/s  p95 120 ms  failed: HTTP 503 × 2\n  backends: 2.0 Lock:tuple, 1.0 idle in transaction\n")
		_, _ = io.WriteString(l, "a command's ")
		_, _ = io.WriteString(l, "output\nand its end")
		l.Observe(phase(record.PhaseDone))
		l.Close()
		d.expect(t, "a command's output\npool\ufffd · "+finishedStep+"and its end\n")
	})
}

func TestFurtherServersAreCountedAndTheirLossIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d display
		l := NewLive(&d, Terminal{Interactive: true})
		defer l.Close()
		on := func(r record.Record) { l.Observe(record.Record{On: &record.On{Node: "standby-1", Record: r}}) }
		l.Observe(record.Record{Activity: contended})
		for range 3 {
			on(record.Record{Activity: &record.Activity{Backends: slices.Repeat([]record.Backend{{State: record.StateActive}}, 4)}})
			on(record.Record{Counters: &record.Counters{Commits: 99}})
		}
		time.Sleep(time.Second)
		d.expect(t, "watching  \n  backends: 4.0 running on standby-1, 2.0 Lock:tuple, 1.0 idle in transaction\n")
		on(record.Record{Notice: &record.Notice{Kind: record.NoticeLost, Text: "lost the server"}})
		time.Sleep(time.Second)
		d.expect(t, "standby-1: lost the server\nwatching  \n  backends: 2.0 Lock:tuple, 1.0 idle in transaction\n")
	})
}

func TestTheFrameFitsANarrowTerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d display
		l := NewLive(&d, Terminal{Interactive: true, Color: true, Width: 24})
		defer l.Close()
		startStep(l, record.PurposeLoad)
		time.Sleep(time.Second)
		synctest.Wait()
		if len(d.lines) != 3 {
			t.Errorf("the frame is %q", d.lines)
		}
		for _, line := range d.lines {
			if ansi.StringWidth(line) >= 24 {
				t.Errorf("%q would wrap", line)
			}
		}
	})
}

func TestAWatchShowsCommitsAndSurvivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d display
		l := NewLive(&d, Terminal{Interactive: true})
		defer l.Close()
		l.Observe(record.Record{Header: &record.Header{Mode: record.ModeWatch}})
		for i, counters := range []record.Counters{{Commits: 9000}, {Commits: 10}, {Commits: 560, OwnTransactions: 50}} {
			l.Observe(record.Record{At: time.Duration(i) * time.Second, Counters: &counters})
		}
		l.Observe(record.Record{Activity: &record.Activity{}})
		time.Sleep(3 * time.Second)
		d.expect(t, "watching  3s\n  500 tx/s\n  backends: all idle\n")
	})
}

func TestAStalledTerminalBlocksNoCollector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, stalled := io.Pipe()
		l := NewLive(stalled, Terminal{Interactive: true})
		time.Sleep(time.Second)
		var collectors sync.WaitGroup
		for range 4 {
			collectors.Go(func() {
				for range 100 {
					startStep(l, record.PurposeLoad)
					l.Observe(phase(record.PhaseDone))
				}
			})
		}
		collectors.Wait()

		go func() {
			l.Close()
			stalled.Close()
		}()
		shown, err := io.ReadAll(reader)
		if err != nil || !strings.Contains(string(shown), "step 400, 4 users:") {
			t.Errorf("the last step never reached the terminal (%v)", err)
		}
	})
}
