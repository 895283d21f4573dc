// Package poisson owns the scorer's own load generator, which says whether a
// service meets its objectives under random arrivals. It checks the product's
// answers, so it shares no code with the product.
package poisson

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// patience is how long a request may take before it counts as failed.
const patience = 5 * time.Second

// Request is a part of the mix.
type Request struct {
	Name, Method, URL string
	Weight            int
}

// Load is arrivals at a steady rate. Those of the warm-up are not judged.
type Load struct {
	Mix              []Request
	PerSecond        float64
	Warmup, Duration time.Duration
	Seed             uint64
	// Transport is nil for a real network.
	Transport http.RoundTripper
}

type arrival struct {
	at      time.Duration
	request Request
}

// schedule is a Poisson process for each request, given that it has just its
// expected count: a short check then tries the rate and the mix that it names.
func (l Load) schedule(random *rand.Rand, from, length time.Duration) (arrivals []arrival) {
	var weights float64
	for _, r := range l.Mix {
		weights += float64(r.Weight)
	}
	for _, r := range l.Mix {
		for range int(math.Round(l.PerSecond * length.Seconds() * float64(r.Weight) / weights)) {
			arrivals = append(arrivals, arrival{from + time.Duration(random.Int64N(int64(length))), r})
		}
	}
	slices.SortFunc(arrivals, func(a, b arrival) int { return int(a.at - b.at) })
	return arrivals
}

// Check sends the load, and times each request from when it was due. It stops
// sending once an objective is past saving.
func (l Load) Check(ctx context.Context, objectives []Objective) (Outcome, error) {
	client := &http.Client{Transport: l.Transport, Timeout: patience}
	if l.Transport == nil {
		client.Transport = &http.Transport{MaxIdleConnsPerHost: 1000}
	}
	defer client.CloseIdleConnections()
	random := rand.New(rand.NewPCG(l.Seed, math.Float64bits(l.PerSecond)))
	warmup, judged := l.schedule(random, 0, l.Warmup), l.schedule(random, l.Warmup, l.Duration)
	book := newLedger(objectives, judged)

	var underWay sync.WaitGroup
	began := time.Now()
	for _, a := range slices.Concat(warmup, judged) {
		due := began.Add(a.at)
		time.Sleep(time.Until(due))
		if ctx.Err() != nil || book.lost() {
			break
		}
		underWay.Go(func() {
			ok := send(ctx, client, a.request)
			if a.at >= l.Warmup {
				book.add(a.request.Name, time.Since(due), ok)
			}
		})
	}
	underWay.Wait()
	return book.outcome(), ctx.Err()
}

func send(ctx context.Context, client *http.Client, r Request) bool {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, nil)
	if err != nil {
		return false
	}
	reply, err := client.Do(request)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body)
	return err == nil && reply.StatusCode == http.StatusOK
}
