package queues

import (
	"math"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// slowShare is the part of an M/M/c queue's requests that take over bound, by Erlang's C formula.
func slowShare(q Queue, perSecond float64) float64 {
	c, mu, bound := float64(q.Servers), 1/q.Service.Seconds(), q.P95.Seconds()
	load, blocked := perSecond/mu, 1.0
	for n := 1.0; n <= c; n++ {
		blocked = load * blocked / (n + load*blocked)
	}
	waits, drain := blocked/(1-load/c*(1-blocked)), c*mu-perSecond
	return (1-waits)*math.Exp(-mu*bound) + waits*(drain*math.Exp(-mu*bound)-mu*math.Exp(-drain*bound))/(drain-mu)
}

func TestTheSimulationAgreesWithErlang(t *testing.T) {
	for _, q := range Cases(1)[1:] {
		if rate := q.Capacity(); slowShare(q, 0.98*rate) > 0.05 || slowShare(q, 1.02*rate) < 0.05 {
			t.Errorf("%s: at %.1f req/s, theory has %.3f of requests over the bound", q, rate, slowShare(q, rate))
		}
	}
}

// Erlang's sum for M/D/1 gives the share that waits no longer than some service times.
func TestTheSimulationAgreesWithTheoryOnAFixedTime(t *testing.T) {
	q := Queue{Servers: 1, Service: 5 * time.Millisecond, P95: 25 * time.Millisecond}
	inTime := func(perSecond float64) (sum float64) {
		use := perSecond * q.Service.Seconds()
		for k := 0.0; k <= 4; k++ {
			sum += math.Pow(use*(k-4), k) / math.Gamma(k+1) * math.Exp(use*(4-k))
		}
		return (1 - use) * sum
	}
	if rate := q.Capacity(); inTime(0.98*rate) < 0.95 || inTime(1.02*rate) > 0.95 {
		t.Errorf("at %.1f req/s, theory has %.3f of requests in time", rate, inTime(rate))
	}
}

func TestServersTakeTheirTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler, began, ended := Queue{Servers: 2, Service: 10 * time.Millisecond}.Handler(1), time.Now(), make(chan int64)
		for range 5 {
			go func() {
				handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
				ended <- time.Since(began).Milliseconds()
			}()
		}
		if got := []int64{<-ended, <-ended, <-ended, <-ended, <-ended}; !slices.Equal(got, []int64{10, 10, 20, 20, 30}) {
			t.Errorf("replies came at %v ms", got)
		}
	})
}
