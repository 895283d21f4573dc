package remotecpu

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// itsNow is the clock of the pages, in milliseconds. It is years off ours.
const itsNow = 1_600_000_000_000

// row writes what cAdvisor does of one cgroup, whose figures are 12 s old.
func row(labels string, born int, used float64, quota int) string {
	text := fmt.Sprintf(`container_cpu_usage_seconds_total{cpu="total",%[1]s} %[2]g %[3]d
container_last_seen{%[1]s} 1.6e+09 %[4]d
container_spec_cpu_period{%[1]s} 100000
container_start_time_seconds{%[1]s} %[5]d
`, labels, used, itsNow-12_000, itsNow, born)
	if quota > 0 {
		text += fmt.Sprintf(`container_spec_cpu_quota{%[1]s} %[2]d
container_cpu_cfs_periods_total{%[1]s} %[3]g %[4]d
container_cpu_cfs_throttled_periods_total{%[1]s} 40 %[4]d
container_cpu_cfs_throttled_seconds_total{%[1]s} 2.5 %[4]d
`, labels, quota, 10*used, itsNow-12_000)
	}
	return text
}

func inPod(pod, container, id, image string) string {
	return fmt.Sprintf(`container=%q,id="/kubepods/%s%s",image=%q,namespace="prod",pod=%q`, container, pod, id, image, pod)
}

var kubelet = `machine_cpu_cores{boot_id="b1"} 8` + "\n" +
	row(`container="",id="/",image="",namespace="",pod=""`, 1, 9000, 0) +
	row(inPod("shop-0", "", "", ""), 1, 131, 0) + row(inPod("shop-0", "", "/p", "pause:3.9"), 1, 1, 0) +
	row(inPod("shop-0", "db", "/a", "postgres"), 1, 100, 150000) + row(inPod("shop-0", "web", "/b", "shop"), 1, 30, 0) +
	row(inPod("shop-1", "POD", "/p", "pause:3.9"), 1, 1, 0) + row(inPod("shop-1", "web", "/c", "shop"), 1, 20, 0)

func TestEachKindOfPageGivesItsNodesTimeOnce(t *testing.T) {
	const docker = `container_cpu_usage_seconds_total{cpu="cpu00",id="/docker/a",name="db"} 3
container_cpu_usage_seconds_total{cpu="cpu01",id="/docker/a",name="db"} 4
container_cpu_usage_seconds_total{cpu="cpu00",id="/docker"} 70
cadvisor_version_info{} 1
process_cpu_seconds_total 55
`
	for name, c := range map[string]struct{ text, selector, want string }{
		"a container under a quota": {kubelet, "#container=db,pod=shop-0", "container 1m40s of 1.5 {1000 40 2.5s}"},
		"replicas":                  {kubelet, "#container=web", "container 30s of 8, container 20s of 8"},
		"a pod":                     {kubelet, "#pod=shop-0", "container 1m40s of 1.5 {1000 40 2.5s}, container 30s of 8"},
		"a pattern, escaped":        {kubelet, "#%7Bpod=~%22.*-1%22%7D", "container 20s of 8"},
		"the only one, by core":     {docker, "", "container 7s of 0"},
		"Docker's by its name":      {docker, "#container=db", "container 7s of 0"},
		"any cgroup":                {docker, "#id=/docker", "container 1m10s of 0"},
		"Go":                        {"process_cpu_seconds_total 2.5\r\ngo_sched_gomaxprocs_threads 4\r\n", "", "process 2.5s of 4"},
		"Micrometer":                {"process_cpu_time_ns_total{app=\"a\",} 1.5E9\nsystem_cpu_count{app=\"a\",} 2.0\n", "", "process 1.5s of 2"},
		"the JMX agent":             {"process_cpu_seconds_total 1\njmx_exporter_build_info 1\n", "", "process 1s of 0"},
		"workers":                   {"process_cpu_seconds_total{w=\"1\"} 1\nprocess_cpu_seconds_total{w=\"2\"} 2\n", "", "process 1s of 0, process 2s of 0"},
		"a host with a guest": {`node_cpu_seconds_total{cpu="0",mode="idle"} 100
node_cpu_seconds_total{cpu="0",mode="iowait"} 50
node_cpu_seconds_total{cpu="0",mode="user"} 8
node_cpu_seconds_total{cpu="0",mode="steal"} 1
node_cpu_guest_seconds_total{cpu="0",mode="user"} 5
process_cpu_seconds_total 55`, "", "host 9s of 1"},
	} {
		w := watch(t, Source{Node: "n", URL: serve(t, c.text).URL + c.selector})
		w.await(name, func() bool { return len(w.last) > 0 })
		w.Stop()
		var got []string
		for _, key := range slices.Sorted(maps.Keys(w.last)) {
			r := w.last[key]
			text := fmt.Sprintf("%s %s of %v", r.Scope, r.Used, r.Cores)
			if r.Quota != nil {
				text += fmt.Sprint(" ", *r.Quota)
			}
			if got = append(got, text); c.text == kubelet && (r.Age < 12*time.Second || r.Age > 2*time.Minute) {
				t.Errorf("%s: figures of 12 s ago are %s old", name, r.Age)
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: %q, want %s", name, got, c.want)
		}
	}
}

func TestHostsAreToldApart(t *testing.T) {
	host := func(identity string) string {
		return serve(t, "node_cpu_seconds_total{cpu=\"0\",mode=\"idle\"} 1\n"+identity).URL
	}
	named := func(name string, booted int) string {
		return host(fmt.Sprintf("node_uname_info{nodename=%q} 1\nnode_boot_time_seconds %d\n", name, booted))
	}
	nameless := host("")
	var sources []Source
	for i, url := range []string{named("a", 100), named("a", 101), named("b", 100), named("a", 900), nameless, nameless, host("")} {
		sources = append(sources, Source{Node: fmt.Sprint(i), URL: url})
	}
	var got []int
	for _, about := range watch(t, sources...).Describe() {
		got = append(got, about.Host)
	}
	if want := []int{1, 1, 2, 3, 4, 4, 5}; !slices.Equal(got, want) {
		t.Errorf("the hosts are %v, want %v", got, want)
	}
}

func TestARestartedContainerGoesOnAsTheSameInstance(t *testing.T) {
	db := func(id string, born int, used float64) string {
		return row(inPod("shop-0", "db", id, "postgres"), born, used, 50000)
	}
	p := serve(t, db("/old", 1, 100))
	w := watch(t, Source{Node: "database", URL: p.URL})
	w.await("the first", func() bool { return len(w.last) == 1 })
	p.text.Store(db("/old", 1, 100) + db("/new", 2, 3))
	w.await("a gap", func() bool { return len(w.notices) == 2 })
	p.text.Store(db("/new", 2, 5))
	w.await("two seconds more", func() bool {
		r := w.last["database0"]
		return len(w.last) == 1 && r.Used == 102*time.Second && r.Quota.Periods == 1020
	})
}

func TestProcessesThatAnswerInTurnAreNotCounted(t *testing.T) {
	var turn atomic.Int64
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := turn.Add(1) % 2
		fmt.Fprintf(w, "process_cpu_seconds_total %d\nprocess_start_time_seconds 1000.0%d\n", 10+n*500, n)
	}))
	t.Cleanup(balancer.Close)
	w := watch(t, Source{Node: "service", URL: balancer.URL})
	w.await("the cause", func() bool {
		return slices.ContainsFunc(w.notices, func(n record.Notice) bool { return strings.Contains(n.Text, "several processes") })
	})
	if w.Stop(); w.last["service0"].Used != 10*time.Second {
		t.Errorf("the jumps were counted: %+v", w.last)
	}
}

func TestReadDoesNotWaitForAnEndpointThatHangs(t *testing.T) {
	var opened atomic.Bool
	hanging := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if opened.Swap(true) {
			<-r.Context().Done()
		}
		fmt.Fprintln(w, "process_cpu_seconds_total 1")
	}))
	t.Cleanup(hanging.Close)
	w := watch(t, Source{Node: "service", URL: hanging.URL})
	w.Read()
	if w.Stop(); len(w.notices) > 0 {
		t.Errorf("it waited until the scrape gave up: %+v", w.notices)
	}
}

func TestABadSourceNamesItsNodeAndCauseButNoSecret(t *testing.T) {
	withSecrets := func(url string) string { return strings.Replace(url, "//", "//ann:hunter2@", 1) + "/?token=hunter2" }
	at := func(text string) string { return withSecrets(serve(t, text).URL) }
	unreachable := withSecrets("http://" + freeAddress(t))
	for url, says := range map[string]string{
		unreachable:                                "refused",
		"ann:hunter2@127.0.0.1/metrics":            "must look like",
		"http://ann:x#hunter2@127.0.0.1/":          "must look like",
		"http://ann:1#hunter2@127.0.0.1/":          "write # as %23",
		at(kubelet):                                `"#container=db,pod=shop-0,namespace=prod", "#container=web,pod=shop-0`,
		at(kubelet) + "#container=mail":            "no container has",
		at(kubelet) + "#pod=~(":                    "the pattern for pod",
		at("<html>hunter2"):                        "has none of",
		at("process_cpu_time_ns_total -1"):         "no figure",
		at("process_cpu_seconds_total 1\npg_up 1"): "this is postgres_exporter",
		at("process_cpu_seconds_total 1\npgbouncer_exporter_build_info 1"): "this is pgbouncer_exporter",
		at("process_cpu_seconds_total 1\nkubelet_running_pods 3"):          "/metrics/cadvisor",
		at("process_cpu_seconds_total 1") + "#container=db":                "leave them out",
	} {
		_, err := Open(t.Context(), []Source{{Node: "standby-1", URL: url}})
		if text := fmt.Sprint(err); !strings.Contains(text, says) || !strings.Contains(text, "standby-1") || strings.Contains(text, "hunter2") ||
			errors.Is(err, ErrBadSource) == (url == unreachable) {
			t.Errorf("%s: %v; want %q", url, err, says)
		}
	}
}
