// Package queues owns the scorer's services that are a plain queue, and the
// simulation that says what each can take. It shares no code with the product.
package queues

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Queue is servers that take requests in the order of their arrival.
type Queue struct {
	Name    string
	Servers int
	// Service is the time that a request takes a server, or its mean if Exponential.
	Service     time.Duration
	Exponential bool
	// P95 is the objective's bound.
	P95 time.Duration
}

// Cases returns every case, with its figures drawn from seed.
func Cases(seed uint64) []Queue {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high int) int { return low + random.IntN(high-low+1) }
	draw := func(name string, servers, leastMS int, exponential bool, bound int) Queue {
		service := time.Duration(between(leastMS, 40)) * time.Millisecond
		return Queue{"queue-" + name, servers, service, exponential, (time.Duration(bound) * service).Round(10 * time.Millisecond)}
	}
	return []Queue{
		draw("fixed", 1, 10, false, between(4, 6)),
		draw("exponential", 1, 10, true, between(8, 12)),
		draw("pool", between(3, 6), 25, true, between(5, 7)),
	}
}

func (q Queue) String() string {
	kind := "fixed"
	if q.Exponential {
		kind = "exponential"
	}
	return fmt.Sprintf("%d × %s, %s", q.Servers, q.Service, kind)
}

func (q Queue) serviceTime(random *rand.Rand) time.Duration {
	if q.Exponential {
		return time.Duration(random.ExpFloat64() * float64(q.Service))
	}
	return q.Service
}

// Handler books each request's turn as it arrives, and sleeps until that ends. A
// late wake-up so delays one reply, and none behind it.
func (q Queue) Handler(seed uint64) http.Handler {
	var mu sync.Mutex
	random, freeAt := rand.New(rand.NewPCG(seed, 1)), make([]time.Time, q.Servers)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		slices.SortFunc(freeAt, time.Time.Compare)
		if now := time.Now(); freeAt[0].Before(now) {
			freeAt[0] = now
		}
		freeAt[0] = freeAt[0].Add(q.serviceTime(random))
		done := time.After(time.Until(freeAt[0]))
		mu.Unlock()
		select {
		case <-done:
			fmt.Fprintln(w, "ok")
		case <-r.Context().Done():
		}
	})
}
