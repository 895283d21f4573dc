package load

import (
	"bytes"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// serveCanned answers each request that ends in end, and allocates nothing for it.
func serveCanned(t testing.TB, end string, bodyBytes int) string {
	reply := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nServer-Timing: db;dur=1.5\r\nContent-Length: %d\r\n\r\n%s", bodyBytes, make([]byte, bodyBytes))
	return serveRaw(t, func(conn net.Conn) {
		buf, suffix := make([]byte, 16<<10), []byte(end)
		for {
			n, err := conn.Read(buf)
			if err != nil {
				return
			}
			if bytes.HasSuffix(buf[:n], suffix) {
				_, _ = conn.Write(reply)
			}
		}
	})
}

func TestEverNewPathsMakeOneSeriesAndNoAllocations(t *testing.T) {
	const requests = 100_000
	e := onLoopback(t, get("/orders/{{uuid}}"), serveCanned(t, "\r\n\r\n", 2))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := measure(t, e, Step{Users: 8, Requests: requests})
	runtime.ReadMemStats(&after)
	equal(t, "series", fmt.Sprint(s.byName), "map[get:100000]")
	equal(t, "variable", s.variables[0], record.Variable{Name: "uuid", Sent: requests, Distinct: requests})
	between(t, "allocations", int64(after.Mallocs-before.Mallocs), 0, requests/10)
}

// The server runs in the same process, so its cost is in these figures too.
func benchmark(b *testing.B, e *Engine) {
	b.ReportAllocs()
	b.ResetTimer()
	equal(b, "ok", measure(b, e, Step{Users: 16, Requests: int64(b.N)}).ok.Count(), int64(b.N))
}

func BenchmarkSmallReply(b *testing.B) {
	benchmark(b, onLoopback(b, get("/"), serveCanned(b, "\r\n\r\n", 2)))
}

func BenchmarkLargeReply(b *testing.B) {
	b.SetBytes(1 << 20)
	benchmark(b, onLoopback(b, get("/"), serveCanned(b, "\r\n\r\n", 1<<20)))
}

// BenchmarkBody compares 5 KB of JSON, fixed and with forty placeholders.
func BenchmarkBody(b *testing.B) {
	for _, c := range []struct{ name, fields string }{
		{"fixed", `"id": "0b0e7f0c-58e4-4f0b-9d3c-6f1f6f0f7a11", "row": "row1", "n": 123, "seq": 1234`},
		{"templated", `"id": "{{uuid}}", "row": "{{id}}", "n": {{int 1 1000}}, "seq": {{seq}}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			body := "[" + strings.Repeat(`{`+c.fields+`, "text": "`+strings.Repeat("x", 415)+`"},`, 10) + `"end"]`
			sc := withRows(only(scenario.Request{Method: "POST", Body: []byte(body)}), scenario.OrderRandom, 1000)
			benchmark(b, onLoopback(b, sc, serveCanned(b, `"end"]`, 2)))
		})
	}
}

func BenchmarkLagAtTenThousandASecond(b *testing.B) {
	e := onLoopback(b, get("/"), serveCanned(b, "\r\n\r\n", 2))
	lag := measure(b, e, Step{Rate: 10_000, Requests: int64(b.N)}).measured().Lag
	b.ReportMetric(float64(lag.Quantile(0.5))/float64(time.Microsecond), "µs-median-lag")
}
