package poisson

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Objective bounds the 95th percentile of one request's latency or, without a
// Request, that of all.
type Objective struct {
	Request string
	P95     time.Duration
}

func (o Objective) statistic() string {
	if o.Request == "" {
		return "p95"
	}
	return "p95{" + o.Request + "}"
}

// String is the objective as a threshold.
func (o Objective) String() string {
	return fmt.Sprintf("%s < %dms", o.statistic(), o.P95.Milliseconds())
}

func (o Objective) covers(request string) bool { return o.Request == "" || o.Request == request }

// Outcome is what came of a load.
type Outcome struct {
	Held bool `json:"held"`
	// Figures gives each objective's percentile, in words.
	Figures string `json:"figures"`
}

// ledger holds the latencies. A request that failed counts as a slow one.
type ledger struct {
	objectives []Objective
	// planned is how many requests each objective is to judge.
	planned []int

	mu        sync.Mutex
	latencies [][]time.Duration // by objective
	slow      []int
	failed    int
}

func newLedger(objectives []Objective, arrivals []arrival) *ledger {
	n := len(objectives)
	l := &ledger{objectives: objectives, planned: make([]int, n), latencies: make([][]time.Duration, n), slow: make([]int, n)}
	for i, o := range objectives {
		for _, a := range arrivals {
			if o.covers(a.request.Name) {
				l.planned[i]++
			}
		}
	}
	return l
}

func (l *ledger) add(request string, took time.Duration, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !ok {
		l.failed, took = l.failed+1, patience
	}
	for i, o := range l.objectives {
		if o.covers(request) {
			l.latencies[i] = append(l.latencies[i], took)
			if took >= o.P95 {
				l.slow[i]++
			}
		}
	}
}

// lost reports whether an objective fails, however fast the remaining requests are.
func (l *ledger) lost() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, planned := range l.planned {
		if 20*l.slow[i] > planned {
			return true
		}
	}
	return false
}

func (l *ledger) outcome() Outcome {
	held := !l.lost()
	var figures []string
	for i, o := range l.objectives {
		n := len(l.latencies[i])
		if n == 0 {
			held, figures = false, append(figures, o.statistic()+" of no request")
			continue
		}
		slices.Sort(l.latencies[i])
		figures = append(figures, fmt.Sprintf("%s %d ms of %d", o.statistic(), l.latencies[i][n-1-n/20].Milliseconds(), n))
	}
	if l.failed > 0 {
		figures = append(figures, fmt.Sprint(l.failed, " failed"))
	}
	return Outcome{Held: held, Figures: strings.Join(figures, ", ")}
}
