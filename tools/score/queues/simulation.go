package queues

import (
	"math/rand/v2"
	"slices"
	"time"
)

// simulatedRequests puts the capacity within about 1% of what theory gives.
const simulatedRequests = 300_000

// Capacity is the highest rate of Poisson arrivals, a second, that meets the objective.
func (q Queue) Capacity() float64 {
	holds, fails := 0.0, float64(q.Servers)/q.Service.Seconds()
	for range 9 {
		if rate := (holds + fails) / 2; q.simulate(rate) {
			holds = rate
		} else {
			fails = rate
		}
	}
	return holds
}

// simulate steps from event to event, each an arrival or a departure, and reports
// whether the objective holds. Every rate gets the same random numbers.
func (q Queue) simulate(perSecond float64) bool {
	gaps, services := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, 2))
	var (
		now, nextArrival time.Duration
		waiting          []time.Duration // when each arrived
		departures       []time.Duration // of those in service, soonest first
		slow             int
	)
	for served := 0; served < simulatedRequests; {
		if len(departures) > 0 && departures[0] <= nextArrival {
			now = departures[0]
			departures = slices.Delete(departures, 0, 1)
		} else {
			now, waiting = nextArrival, append(waiting, nextArrival)
			nextArrival += time.Duration(gaps.ExpFloat64() / perSecond * float64(time.Second))
		}
		if len(waiting) == 0 || len(departures) == q.Servers {
			continue
		}
		leaves := now + q.serviceTime(services)
		if leaves-waiting[0] >= q.P95 {
			slow++
		}
		waiting, departures, served = waiting[1:], append(departures, leaves), served+1
		slices.Sort(departures)
	}
	return 20*slow <= simulatedRequests
}
