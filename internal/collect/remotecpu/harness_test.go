package remotecpu

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
)

// watcher has the last reading of each instance of each node, and all notices.
type watcher struct {
	*Poller
	t *testing.T

	mu      sync.Mutex
	last    map[string]record.RemoteCPU
	notices []record.Notice
}

func watch(t *testing.T, sources ...Source) *watcher {
	t.Helper()
	p, err := Open(t.Context(), sources)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	w := &watcher{Poller: p, t: t, last: map[string]record.RemoteCPU{}}
	p.Start(func(r record.Record) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if r.Notice != nil {
			w.notices = append(w.notices, *r.Notice)
			return
		}
		key := fmt.Sprint(r.RemoteCPU.Node, r.RemoteCPU.Instance)
		if before := w.last[key]; r.RemoteCPU.Used < before.Used {
			t.Errorf("the time of %s fell from %s to %s", key, before.Used, r.RemoteCPU.Used)
		}
		w.last[key] = *r.RemoteCPU
	})
	return w
}

// await reads until wanted holds. It may look at the watcher's fields.
func (w *watcher) await(what string, wanted func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		w.Read()
		w.mu.Lock()
		done, state := wanted(), fmt.Sprintf("%+v %+v", w.last, w.notices)
		w.mu.Unlock()
		if done {
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("never saw %s: %s", what, state)
		}
	}
}

// page serves a text that the test may change.
type page struct {
	*httptest.Server
	text atomic.Value
}

func serve(t *testing.T, text string) *page {
	p := &page{}
	p.text.Store(text)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, p.text.Load()) }))
	t.Cleanup(p.Close)
	return p
}

func freeAddress(t *testing.T) string {
	port, err := proc.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", port)
}

// start runs a program until it listens at address.
func start(t *testing.T, address string, args ...string) *proc.Process {
	t.Helper()
	child, err := proc.Start(proc.Command{Args: args})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { child.Stop(0) })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
			return child
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s did not start: %v", args[0], err)
		}
	}
}
