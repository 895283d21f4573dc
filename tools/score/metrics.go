package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strconv"
)

const metricsPath = "/metrics"

// withMetrics has a service give its CPU time where and as Prometheus's client
// libraries do on Linux: from /proc, in ticks of 10 ms.
func withMetrics(service http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != metricsPath {
			service.ServeHTTP(w, r)
			return
		}
		stat, err := os.ReadFile("/proc/self/stat")
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		// After the name in brackets, user and system time are the 12th and 13th.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		user, _ := strconv.Atoi(string(fields[11]))
		system, _ := strconv.Atoi(string(fields[12]))
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "# TYPE process_cpu_seconds_total counter\nprocess_cpu_seconds_total %g\n", float64(user+system)/100)
	})
}
