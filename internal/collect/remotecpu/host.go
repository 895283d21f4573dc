package remotecpu

import (
	"errors"
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scrape"
)

const (
	hostSeconds = "node_cpu_seconds_total"
	hostBooted  = "node_boot_time_seconds"
	hostNames   = "node_uname_info"
)

// Linux counts a guest's time within user and nice too.
var notBusy = []string{"idle", "iowait", "guest", "guest_nice"}

var hostKind = kind{
	scope: record.ScopeHost, signs: []string{hostSeconds}, others: []string{hostBooted, hostNames},
	read:     readHost,
	describe: func(r []reading) string { return "the whole host, " + coresOf(r) + ", by node_exporter" },
	machine: func(metrics scrape.Metrics) machine {
		// Either alone may be shared: by clones, or by hosts that were started together.
		if names, booted := metrics[hostNames], metrics[hostBooted]; len(names) == 1 && len(booted) == 1 {
			return machine{name: names[0].Labels["nodename"], booted: booted[0].Value}
		}
		return machine{}
	},
}

func readHost(metrics scrape.Metrics, selector scrape.Selector) ([]reading, error) {
	var r reading
	for _, s := range counted(metrics[hostSeconds]) {
		if !selector.Matches(s.Labels) {
			continue
		}
		name := signature(s.Labels, "cpu", "mode")
		if r.cores > 0 && name != r.name {
			return nil, errors.New("the page tells of several hosts; pick one by its labels, as in #instance=db:9100")
		}
		if r.name, r.at = name, s.At; s.Labels["mode"] == "idle" {
			r.cores++
		}
		if !slices.Contains(notBusy, s.Labels["mode"]) {
			r.used += s.Value
		}
	}
	switch {
	case r.cores > 0:
		return []reading{r}, nil
	case selector.HasLabels():
		return nil, errors.New("node_exporter tells of a whole host, and no core has the labels after the #; leave them out, or give cAdvisor's URL")
	}
	return nil, errors.New("the reply has no " + hostSeconds)
}
