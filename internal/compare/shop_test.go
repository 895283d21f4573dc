package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
)

const (
	culprit     = "request 7" // 3% of the requests
	itemQuery   = "SELECT * FROM items WHERE order_id = ?"
	shopBatches = 20
)

// shop simulates ten seconds of a mix at a fixed rate, request by request.
type shop struct {
	names int
	rate  float64
	// Slow spells multiply the latencies of all names, and of each. They have a
	// deviation of spells, and are so correlated from one half second to the next.
	spells, correlation float64
	// The culprit is slower by a factor, and runs itemQuery so many more times.
	slower, extraCalls float64
	// tapped says whether statements were counted, and probed whether names ran alone.
	tapped, probed bool
}

var quietShop = shop{names: 30, rate: 200, spells: 0.1, slower: 1, tapped: true, probed: true}

func (s shop) but(change func(*shop)) shop {
	change(&s)
	return s
}

// visit is one request.
type visit struct {
	name             string
	ms, calls, extra float64
}

func (s shop) visit(random *rand.Rand, i int, logSpell float64) visit {
	v := visit{name: fmt.Sprint("request ", i), calls: float64(1 + i%4)}
	v.ms = float64(1+i%11) * math.Exp(logSpell+0.3*random.NormFloat64())
	switch {
	case i%5 == 3: // its statements depend on the data
		v.calls = math.Floor(8 * random.ExpFloat64())
		v.ms += v.calls / 4
	case i%5 == 4 && random.IntN(20) == 0: // a cache miss, right at the p95
		v.calls, v.ms = v.calls+60, v.ms+40
	case v.name == culprit:
		v.ms, v.extra = v.ms*s.slower, s.extraCalls
	}
	return v
}

func (s shop) run(seed uint64) *result.Result {
	random := rand.New(rand.NewPCG(seed, 1))
	p := &result.Profile{
		Planned: map[string]result.Planned{}, Alone: map[string]result.Work{}, Statements: map[string]result.Sighting{},
		Steps: []result.StepProfile{{Requests: map[string]result.Course{}}},
	}
	r := &result.Result{Run: result.Run{Unit: "req/s", Ended: "complete", Database: "shop"}, Profile: p}
	spell := func() []float64 {
		logs := []float64{s.spells * random.NormFloat64()}
		for i := range shopBatches - 1 {
			logs = append(logs, s.correlation*logs[i]+s.spells*math.Sqrt(1-s.correlation*s.correlation)*random.NormFloat64())
		}
		return logs
	}
	var weights float64
	for i := range s.names {
		weights += 1 / float64(i+1)
	}
	step, common, slices := result.Step{Rate: s.rate, Seconds: shopBatches / 2}, spell(), make([][]visit, shopBatches)
	var all []visit
	for i := range s.names {
		name, share := fmt.Sprint("request ", i), 1/float64(i+1)/weights
		var visits, alone []visit
		var course result.Course
		for at, own := range spell() {
			var batch []visit
			for t := random.ExpFloat64(); t < share*s.rate/2; t += random.ExpFloat64() {
				batch = append(batch, s.visit(random, i, common[at]+own))
			}
			if batch != nil {
				latency := figuresOf(batch).LatencyMS
				course.P50MS, course.P95MS = append(course.P50MS, latency.P50), append(course.P95MS, latency.P95)
			}
			visits, slices[at] = append(visits, batch...), append(slices[at], batch...)
		}
		step.Requests, all = append(step.Requests, result.Request{Name: name, Figures: figuresOf(visits)}), append(all, visits...)
		for _, v := range visits {
			course.Latencies = append(course.Latencies, result.Latencies{MS: v.ms, Count: 1})
		}
		p.Planned[name], p.Steps[0].Requests[name] = result.Planned{Share: share}, course
		for ms := 0.0; s.probed && ms < 700; ms += alone[len(alone)-1].ms {
			alone = append(alone, s.visit(random, i, 0))
		}
		p.Alone[name] = s.work(alone, math.Exp(0.2*random.NormFloat64()), p)
	}
	for at, visits := range slices {
		r.Timeline = append(r.Timeline, result.Moment{
			AtSeconds: float64(at) / 2, Seconds: 0.5, Throughput: 2 * float64(len(visits)), P95MS: figuresOf(visits).LatencyMS.P95,
		})
	}
	step.Figures, step.Throughput = figuresOf(all), float64(len(all))/step.Seconds
	r.Steps, p.Steps[0].Work = []result.Step{step}, s.work(all, math.Exp(0.1*random.NormFloat64()), p)
	return r
}

// figuresOf sorts the visits.
func figuresOf(visits []visit) result.Figures {
	f := result.Figures{Scheduled: int64(len(visits)), OK: int64(len(visits))}
	slices.SortFunc(visits, func(a, b visit) int { return int(math.Copysign(1, a.ms-b.ms)) })
	if n := len(visits); n > 0 {
		f.LatencyMS = result.Latency{P50: visits[(n-1)/2].ms, P95: visits[(95*n+99)/100-1].ms}
	}
	return f
}

func (s shop) work(visits []visit, cpuLuck float64, p *result.Profile) result.Work {
	n, calls := float64(len(visits)), map[string]float64{}
	if n == 0 {
		return result.Work{}
	}
	var mean, squares float64
	for _, v := range visits {
		mean, squares = mean+v.ms/n, squares+v.ms*v.ms/n
		if calls[v.name] += v.calls / n; v.extra > 0 { // a name stands for its statement
			calls[itemQuery] += v.extra / n
		}
	}
	w := result.Work{Requests: n, Spread: math.Sqrt(max(squares-mean*mean, 0)) / mean}
	if s.tapped {
		w.Tapped, w.DatabaseCPUMS = result.Counts{Servers: []string{"database"}, Calls: calls, RoundTrips: calls}, cpuLuck*mean/2
		for text := range calls {
			p.Statements[text] = result.Sighting{}
		}
	}
	return w
}
