package remotecpu

import (
	"errors"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scrape"
)

const (
	processSeconds     = "process_cpu_seconds_total"
	processNanoseconds = "process_cpu_time_ns_total" // Micrometer
	processBorn        = "process_start_time_seconds"
)

var (
	processTimes = []string{processSeconds, processNanoseconds, "jvm_cpu_time_seconds_total"}
	// What Go's library, Micrometer, OpenTelemetry and the JMX exporter call the usable cores.
	processCores = []string{"go_sched_gomaxprocs_threads", "system_cpu_count", "jvm_cpu_count", "java_lang_OperatingSystem_AvailableProcessors"}
)

var processKind = kind{
	scope: record.ScopeProcess, signs: processTimes, others: append([]string{processBorn}, processCores...),
	read: readProcesses,
	describe: func(r []reading) string {
		if len(r) == 1 {
			return "one process, " + coresOf(r) + ", by its own metrics"
		}
		return fmt.Sprintf("%d processes, %s, by their own metrics", len(r), coresOf(r))
	},
}

// readProcesses takes each series for a process: a page may have one for each worker.
func readProcesses(metrics scrape.Metrics, selector scrape.Selector) (readings []reading, err error) {
	// beside returns the first of some metrics that has a series with those labels.
	beside := func(labels string, names ...string) float64 {
		for _, name := range names {
			for _, s := range counted(metrics[name]) {
				if signature(s.Labels) == labels {
					return s.Value
				}
			}
		}
		return 0
	}
	for _, metric := range processTimes {
		for _, s := range counted(metrics[metric]) {
			r := reading{name: signature(s.Labels), at: s.At, counters: counters{used: s.Value}}
			if metric == processNanoseconds {
				r.used /= 1e9
			}
			if r.born, r.cores = beside(r.name, processBorn), beside(r.name, processCores...); selector.Matches(s.Labels) {
				readings = append(readings, r)
			}
		}
		if len(readings) > 0 {
			return readings, nil
		}
	}
	if selector.HasLabels() {
		return nil, errors.New("the page tells of its own process, which lacks the labels after the #; leave them out, or give cAdvisor's URL")
	}
	return nil, errors.New("the reply has no figure for " + processSeconds)
}
