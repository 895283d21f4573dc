package remotecpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scrape"
)

const (
	containerSeconds          = "container_cpu_usage_seconds_total"
	containerPeriods          = "container_cpu_cfs_periods_total"
	containerThrottledPeriods = "container_cpu_cfs_throttled_periods_total"
	containerThrottled        = "container_cpu_cfs_throttled_seconds_total"
	containerQuota            = "container_spec_cpu_quota"
	containerPeriod           = "container_spec_cpu_period"
	containerBorn             = "container_start_time_seconds"
	containerSeen             = "container_last_seen"
	machineCores              = "machine_cpu_cores"

	maxCandidates = 20
)

var containerKind = kind{
	scope: record.ScopeContainer, signs: []string{containerSeconds},
	others: []string{
		containerPeriods, containerThrottledPeriods, containerThrottled, containerQuota, containerPeriod,
		containerBorn, containerSeen, machineCores,
	},
	read: readContainers, describe: describeContainers,
	machine: func(metrics scrape.Metrics) machine {
		if cores := metrics[machineCores]; len(cores) == 1 {
			return machine{name: cores[0].Labels["boot_id"]}
		}
		return machine{}
	},
}

// cgroup is one row of cAdvisor's: a container, a pod, or any other group.
type cgroup struct {
	labels map[string]string
	reading
	// values holds the metrics that have one series for it.
	values map[string]float64
}

// kubeletLabels gives a series the labels that today's kubelet would, where an
// older one or a cAdvisor on its own has them by other names.
func kubeletLabels(labels map[string]string) map[string]string {
	const prefix = "container_label_io_kubernetes_"
	labels["namespace"] = cmp.Or(labels["namespace"], labels[prefix+"pod_namespace"])
	labels["pod"] = cmp.Or(labels["pod"], labels["pod_name"], labels[prefix+"pod_name"])
	labels["container"] = cmp.Or(labels["container"], labels["container_name"], labels[prefix+"container_name"])
	if labels["pod"] == "" {
		labels["container"] = cmp.Or(labels["container"], labels["name"])
	}
	return labels
}

// nameOf returns the selector that picks a group, before and after a restart.
func nameOf(labels map[string]string) string {
	var pairs []string
	for _, name := range []string{"container", "pod", "namespace"} {
		if labels[name] != "" {
			pairs = append(pairs, name+"="+labels[name])
		}
	}
	return cmp.Or(strings.Join(pairs, ","), "id="+labels["id"])
}

// isPause says whether the group only holds a pod's namespaces. The pod's own
// group has no container either, but neither has it an image.
func (g *cgroup) isPause() bool {
	return g.labels["container"] == "POD" || g.labels["pod"] != "" && g.labels["container"] == "" && g.labels["image"] != ""
}

// cgroupsOf returns the groups by name, without pause containers.
func cgroupsOf(metrics scrape.Metrics) map[string]*cgroup {
	type key struct{ name, id string }
	keyOf := func(s scrape.Sample) key { return key{nameOf(kubeletLabels(s.Labels)), s.Labels["id"]} }
	all, totalled := map[key]*cgroup{}, map[key]bool{}
	for _, s := range counted(metrics[containerSeconds]) {
		k := keyOf(s)
		if all[k] == nil {
			all[k] = &cgroup{labels: s.Labels, reading: reading{name: k.name, life: k.id, at: s.At}, values: map[string]float64{}}
		}
		// There is a series for each core, or one for all.
		if s.Labels["cpu"] == "total" {
			all[k].used, totalled[k] = s.Value, true
		} else if !totalled[k] {
			all[k].used += s.Value
		}
	}
	for name, samples := range metrics {
		for _, s := range counted(samples) {
			if g := all[keyOf(s)]; g != nil {
				g.values[name] = s.Value
			}
		}
	}
	// A container that was restarted is listed for a while beside its successor.
	byName := map[string]*cgroup{}
	for _, g := range all {
		other := byName[g.name]
		if !g.isPause() && (other == nil ||
			cmp.Or(cmp.Compare(g.values[containerBorn], other.values[containerBorn]), g.at.Compare(other.at), cmp.Compare(g.life, other.life)) > 0) {
			byName[g.name] = g
		}
	}
	return byName
}

func readContainers(metrics scrape.Metrics, selector scrape.Selector) ([]reading, error) {
	groups := cgroupsOf(metrics)
	var picked []*cgroup
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if g := groups[name]; selector.Matches(g.labels) && (selector.HasLabels() || g.labels["container"] != "") {
			picked = append(picked, g)
		}
	}
	switch {
	case !selector.HasLabels() && len(picked) != 1:
		return nil, fmt.Errorf("say which container is meant, by ending the URL with one of %s", candidates(groups))
	case len(picked) == 0:
		return nil, fmt.Errorf("no container has the labels after the #; there are %s", candidates(groups))
	}
	var readings []reading
	for _, g := range picked {
		// A group's time includes that of the groups within it, as a pod's does its containers'.
		within := strings.TrimSuffix(g.life, "/") + "/"
		if g.life == "" || !slices.ContainsFunc(picked, func(o *cgroup) bool { return o != g && strings.HasPrefix(o.life, within) }) {
			readings = append(readings, g.limitedBy(counted(metrics[machineCores])))
		}
	}
	return readings, nil
}

// limitedBy completes the reading with the group's quota, or else the machine's cores.
func (g *cgroup) limitedBy(machine []scrape.Sample) reading {
	r := g.reading
	if len(machine) == 1 {
		r.cores = machine[0].Value
	}
	quota, period := g.values[containerQuota], g.values[containerPeriod]
	if quota > 0 && period > 0 && (r.cores == 0 || quota/period <= r.cores) {
		r.cores = quota / period
		r.periods, r.limited = g.values[containerPeriods]
		r.throttledPeriods, r.throttled = g.values[containerThrottledPeriods], g.values[containerThrottled]
	}
	return r
}

// candidates lists the containers, or where there is none the other groups.
func candidates(groups map[string]*cgroup) string {
	names := slices.Sorted(maps.Keys(groups))
	if named := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return groups[name].labels["container"] == "" }); len(named) > 0 {
		names = named
	}
	var shown []string
	for _, name := range names[:min(len(names), maxCandidates)] {
		shown = append(shown, fmt.Sprintf("%q", "#"+name))
	}
	if more := len(names) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return cmp.Or(strings.Join(shown, ", "), "none")
}

func describeContainers(readings []reading) string {
	var each []string
	for _, r := range readings {
		limit := "no quota seen"
		if r.limited {
			limit = "a quota of " + coresOf([]reading{r})
		}
		each = append(each, fmt.Sprintf("%q with %s", r.name, limit))
	}
	return strings.Join(each, ", ") + ", by cAdvisor"
}
