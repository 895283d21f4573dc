package remotecpu

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

func nodeExporter(t *testing.T, collectors ...string) string {
	address := freeAddress(t)
	args := []string{testtools.Program(t, "prometheus-node-exporter"), "--web.listen-address=" + address, "--collector.disable-defaults"}
	for _, name := range collectors {
		args = append(args, "--collector."+name)
	}
	start(t, address, args...)
	return "http://" + address
}

func kernelBusy(t *testing.T) (busy time.Duration, cores float64) {
	times, err := cpu.Times(true)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range times {
		busy += time.Duration((c.User + c.Nice + c.System + c.Irq + c.Softirq + c.Steal) * float64(time.Second))
	}
	return busy, float64(len(times))
}

func TestNodeExporterGivesTheKernelsFiguresAndOneHost(t *testing.T) {
	first, second := nodeExporter(t, "cpu", "stat", "uname", "meminfo"), nodeExporter(t, "cpu", "stat", "uname")
	target, _ := url.Parse(first)
	var query atomic.Value
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ann" || password != "p#w" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		query.Store(r.URL.Query().Get("collect[]"))
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(guarded.Close)

	least, cores := kernelBusy(t)
	w := watch(t,
		Source{Node: "database", URL: strings.Replace(guarded.URL, "//", "//ann:p%23w@", 1) + "/metrics"},
		Source{Node: "service", URL: second + "/metrics"}, Source{Node: "service", URL: first + "/metrics"})
	w.await("both nodes", func() bool { return len(w.last) >= 2 })
	w.Read()
	w.Stop()
	most, _ := kernelBusy(t)
	for key, r := range w.last {
		if r.Scope != record.ScopeHost || r.Host != 1 || !r.Here || r.Instance != 0 || r.Cores != cores || r.Used < least-time.Millisecond || r.Used > most+time.Millisecond {
			t.Errorf("%s is %+v; the kernel has %s to %s on %v cores", key, r, least, most, cores)
		}
	}
	if about := w.Describe()[0]; query.Load() != "cpu" || about.Address != guarded.URL+"/metrics" || !strings.Contains(about.Text, "node_exporter") {
		t.Errorf("it asked for %q of %+v", query.Load(), about)
	}
}

func TestNodeExportersOwnTimeIsNotTheNodes(t *testing.T) {
	address := nodeExporter(t, "uname")
	for path, says := range map[string]string{"/metrics": "this is node_exporter", "/": "mostly ends in /metrics"} {
		if _, err := Open(t.Context(), []Source{{Node: "database", URL: address + path}}); !errors.Is(err, ErrBadSource) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAClientLibraryIsFollowedThroughARestart(t *testing.T) {
	const script = `
import sys, time, prometheus_client
while time.process_time() < float(sys.argv[2]): pass
prometheus_client.start_http_server(int(sys.argv[1].split(":")[1]), "127.0.0.1")
time.sleep(120)`
	address := freeAddress(t)
	// Debian's modules are for Debian's Python.
	child := start(t, address, "/usr/bin/python3", "-c", script, address, "0.3")
	w := watch(t, Source{Node: "service", URL: "http://" + address + "/metrics"})
	w.await("its time", func() bool {
		r := w.last["service0"]
		return r.Used >= 280*time.Millisecond && r.Scope == record.ScopeProcess && r.Cores == 0 && r.Host == 0
	})
	child.Stop(0)
	var before time.Duration
	w.await("the loss", func() bool { before = w.last["service0"].Used; return len(w.notices) == 1 })
	start(t, address, "/usr/bin/python3", "-c", script, address, "0")
	w.await("its time going on", func() bool { return len(w.notices) >= 2 && w.last["service0"].Used > before })
	w.Stop()
	for i, kind := range []record.NoticeKind{record.NoticeLost, record.NoticeBack} {
		if n := w.notices[i]; n.Kind != kind || n.Node != "service" || n.Source != record.SourceCPU || len(w.notices) != 2 {
			t.Errorf("the notices are %+v", w.notices)
		}
	}
}
