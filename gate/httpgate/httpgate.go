// Package httpgate puts a gate in front of an HTTP handler. A refusal becomes
// 503 with Retry-After, and a reply can say in Server-Timing where its time went.
// It imports neither pgx nor anything else outside the standard library.
package httpgate

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/internal/ledger"
)

// Config adjusts the middleware. The zero value gates every request.
type Config struct {
	// ServerTiming adds that header, with the metrics gate-wait, pool-wait and
	// hold. It is off by default, since it tells every client how busy you are.
	ServerTiming bool
	// Key, if set, names the tenant of a request, for [gate.Config.MaxPerKey].
	Key func(*http.Request) string
	// Skip, if set, picks requests that pass untouched, such as health checks.
	Skip func(*http.Request) bool
}

// Middleware holds a permit of g for as long as the handler runs. It also marks
// the request's context as one request, for pgxgate. With a nil g it limits
// nothing, and does the rest.
func Middleware(g *gate.Gate, config Config) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler { return &handler{g, config, next} }
}

type handler struct {
	gate   *gate.Gate
	config Config
	next   http.Handler
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if h.config.Skip != nil && h.config.Skip(r) {
		h.next.ServeHTTP(w, r)
		return
	}
	ctx, account := ledger.Open(r.Context())
	if h.config.Key != nil {
		ctx = gate.WithKey(ctx, h.config.Key(r))
	}

	arrived := time.Now()
	var err error
	if h.gate != nil {
		var permit gate.Permit
		permit, err = h.gate.Acquire(ctx)
		defer permit.Release()
	}
	var timed *timingWriter
	if h.config.ServerTiming {
		timed = &timingWriter{ResponseWriter: w, account: account, arrived: arrived, decided: time.Now(), admitted: err == nil}
		w = timed
	}

	switch {
	case err == nil:
		h.next.ServeHTTP(w, r.WithContext(ctx))
	case !Refuse(w, err):
		// The context ended. If that was a deadline, the client is still there,
		// and silence would reach it as 200.
		unavailable(w, 0)
	}
	if timed != nil {
		timed.stamp() // for a handler that wrote nothing
	}
}

// Refuse answers 503 with Retry-After if err is a refusal, and reports whether
// it was. It is for handlers, whose queries pgxgate may refuse.
func Refuse(w http.ResponseWriter, err error) bool {
	if !errors.Is(err, gate.ErrRefused) {
		return false
	}
	var retry time.Duration
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		retry = refusal.RetryAfter
	}
	unavailable(w, retry)
	return true
}

func unavailable(w http.ResponseWriter, retry time.Duration) {
	// The header counts whole seconds, and 0 would invite a storm of retries.
	seconds := max(1, (retry+time.Second-1)/time.Second)
	w.Header().Set("Retry-After", strconv.FormatInt(int64(seconds), 10))
	http.Error(w, "The service is at its limit; try again later.", http.StatusServiceUnavailable)
}
