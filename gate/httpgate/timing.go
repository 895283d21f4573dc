package httpgate

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/internal/ledger"
)

// timingWriter adds Server-Timing at the last moment: as the header is sent.
type timingWriter struct {
	http.ResponseWriter
	account          *ledger.Ledger
	arrived, decided time.Time
	admitted         bool
	stamped          bool
}

// stamp lists the metrics in the order in which they happened. They don't
// overlap, so a waterfall can lay them end to end: hold is the time with a
// connection if the request used a guarded pool, and else that with the permit.
func (w *timingWriter) stamp() {
	if w.stamped {
		return
	}
	w.stamped = true
	value := metric(string(gate.GateWait), w.decided.Sub(w.arrived))
	poolWait, hold, usedPool := w.account.Totals()
	if usedPool {
		value += ", " + metric(string(gate.PoolWait), poolWait)
	} else {
		hold = time.Since(w.decided)
	}
	if w.admitted {
		value += ", " + metric("hold", hold)
	}
	w.Header().Add("Server-Timing", value)
}

func metric(name string, d time.Duration) string {
	return fmt.Sprintf("%s;dur=%.3f", name, float64(d)/float64(time.Millisecond))
}

func (w *timingWriter) WriteHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols { // other 1xx precede the real header
		w.stamp()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *timingWriter) Write(p []byte) (int, error) {
	w.stamp()
	return w.ResponseWriter.Write(p)
}

// ReadFrom keeps sendfile within reach of io.Copy.
func (w *timingWriter) ReadFrom(r io.Reader) (int64, error) {
	w.stamp()
	return io.Copy(w.ResponseWriter, r)
}

// FlushError is what http.ResponseController prefers to Flush.
func (w *timingWriter) FlushError() error {
	w.stamp()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Flush serves handlers that assert http.Flusher, which has no way to fail.
func (w *timingWriter) Flush() { _ = w.FlushError() }

// Hijack serves handlers that assert http.Hijacker.
func (w *timingWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

// Unwrap lets http.ResponseController reach the rest.
func (w *timingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
