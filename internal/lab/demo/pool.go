package demo

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/pool"
)

const poolIntro = `The pool service: each request holds a pooled connection in pg_sleep, as a stand-in for work. Past the
pool's ceiling, a policy decides who pays: unbounded queues in the pool for up to 1 s, throttle waits at
a gate, fail-fast waits there for up to 100 ms, and predictive refuses on arrival whoever would wait longer.`

// setUpPool has nothing to start: the service needs only its database.
func setUpPool(context.Context, *Stage) error { return nil }

// SizePool gives the pool demo the size and hold of c, and another load.
func (s *Stage) SizePool(c pool.Config, rate float64, duration time.Duration) {
	env, load := s.Scenario.Service.Env, &s.Scenario.Load
	env["POOL_POOL"], env["POOL_HOLD"] = strconv.Itoa(c.Size), c.Hold.String()
	load.Rate, load.Duration = []float64{rate}, duration
	// A throttle fails nobody only if the client outwaits the whole backlog.
	backlog := time.Duration(rate / c.Ceiling() * float64(duration))
	load.Timeout = max(load.Timeout, 2*(backlog+c.Hold))
}

// ServePool runs the pool service until ctx ends.
func ServePool(ctx context.Context, site Site, c pool.Config) error {
	return site.Run(ctx, "pool", func(h *Host) (http.Handler, error) {
		if err := h.FillDatabase(ctx, &c.Database); err != nil {
			return nil, err
		}
		c.Log = h.Logger()
		service, err := pool.Open(ctx, c)
		if err != nil {
			return nil, err
		}
		h.OnClose(service.Close)
		return service, h.Suggest("requests:\n  - {path: /work}\n")
	})
}
