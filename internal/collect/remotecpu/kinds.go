package remotecpu

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scrape"
)

// kind is one family of endpoints.
type kind struct {
	scope record.Scope
	// Any of signs shows the kind, and others are its further metrics.
	signs, others []string
	// read returns at least one reading, or an error.
	read     func(scrape.Metrics, scrape.Selector) ([]reading, error)
	describe func([]reading) string
	// machine is nil for a kind that says nothing of its host.
	machine func(scrape.Metrics) machine
}

// A process comes last, since the others tell of their own process too.
var kinds = []kind{hostKind, containerKind, processKind}

func (k kind) wants(name string) bool {
	return slices.Contains(k.signs, name) || slices.Contains(k.others, name)
}

// machine identifies a host.
type machine struct {
	name   string
	booted float64 // in seconds; it may flicker by one
}

func (m machine) is(other machine) bool {
	return m.name == other.name && math.Abs(m.booted-other.booted) <= 1
}

// isThisOne goes by the second at which the kernel started: containers side by
// side share that, but not a host name.
func (m machine) isThisOne() bool {
	stat, _ := os.ReadFile("/proc/stat") // without it, no node_exporter runs here
	match := bootTime.FindSubmatch(stat)
	if match == nil {
		return false
	}
	booted, _ := strconv.ParseFloat(string(match[1]), 64)
	return math.Abs(m.booted-booted) <= 1
}

var bootTime = regexp.MustCompile(`(?m)^btime (\d+)$`)

// sidecars names, by a metric of each, programs that tell of others, and whose
// own CPU time would pass for an idle node.
var sidecars = map[string]string{
	"pg_up":                 "postgres_exporter",
	"pgbouncer_up":          "pgbouncer_exporter",
	"cnpg_collector_up":     "CloudNativePG's exporter",
	"cadvisor_version_info": "cAdvisor, with its CPU metrics off",
	"kubelet_running_pods":  "the kubelet (its containers are at /metrics/cadvisor)",
	"prometheus_build_info": "Prometheus",
}

func sidecarOf(metric string) string {
	// The JMX exporter is an agent within the process that it tells of.
	if name, ok := strings.CutSuffix(metric, "_exporter_build_info"); ok && name != "jmx" {
		return name + "_exporter"
	}
	return sidecars[metric]
}

func kindOf(metrics scrape.Metrics) (kind, error) {
	i := slices.IndexFunc(kinds, func(k kind) bool {
		return slices.ContainsFunc(k.signs, func(name string) bool { return len(metrics[name]) > 0 })
	})
	if i >= 0 && kinds[i].scope != record.ScopeProcess {
		return kinds[i], nil
	}
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		if sidecar := sidecarOf(name); sidecar != "" {
			return kind{}, fmt.Errorf("this is %s, and the only CPU time that it gives is its own; "+
				"give the URL of node_exporter, with its cpu collector, or of cAdvisor on the node's host", sidecar)
		}
	}
	if i < 0 {
		return kind{}, errors.New("the reply has none of " + hostSeconds + ", " + containerSeconds + " and " + processSeconds +
			"; give the URL of a page of Prometheus metrics, which mostly ends in /metrics")
	}
	return kinds[i], nil
}

// counted leaves out the samples that no counter or size can be, such as a JVM's -1 or NaN.
func counted(samples []scrape.Sample) []scrape.Sample {
	return slices.DeleteFunc(slices.Clone(samples), func(s scrape.Sample) bool { return !(s.Value >= 0) || math.IsInf(s.Value, 0) })
}

// signature spells a series' labels, but for some.
func signature(labels map[string]string, without ...string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if !slices.Contains(without, name) {
			pairs = append(pairs, name+"="+labels[name])
		}
	}
	return strings.Join(pairs, ",")
}

// coresOf words the cores of all the readings together.
func coresOf(readings []reading) string {
	var sum float64
	for _, r := range readings {
		if sum += r.cores; r.cores == 0 {
			return "cores not told"
		}
	}
	if sum == 1 {
		return "1 core"
	}
	return fmt.Sprintf("%.4g cores", sum)
}
