package host

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

func TestQuotas(t *testing.T) {
	const v2 = "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
	for name, c := range map[string]struct {
		files map[string]string
		cores float64
		busy  time.Duration
	}{
		"v2, tighter on the parent": {map[string]string{
			"proc/7/cgroup": "0::/pod/app\n", "proc/self/mountinfo": v2,
			"sys/fs/cgroup/pod/app/cpu.max": "300000 100000\n", "sys/fs/cgroup/pod/cpu.max": "150000 100000\n",
			"sys/fs/cgroup/pod/cpu.stat": "usage_usec 2000\nuser_usec 1\n",
		}, 1.5, 2 * time.Millisecond},
		"v1 in a container, mounted apart": {map[string]string{
			"proc/7/cgroup": "3:cpuset:/x\n2:cpuacct:/docker/a\n1:cpu:/docker/a\n0::/\n",
			"proc/self/mountinfo": v2 + "1 0 0:1 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu\n" +
				"2 0 0:2 /docker/a /cg/cpuacct ro - cgroup cgroup rw,cpuacct\n",
			"cg/cpu/cpu.cfs_quota_us": "50000\n", "cg/cpu/cpu.cfs_period_us": "100000\n", "cg/cpuacct/cpuacct.usage": "77\n",
		}, 0.5, 77},
		"no limit":            {map[string]string{"proc/7/cgroup": "0::/\n", "proc/self/mountinfo": v2, "sys/fs/cgroup/cpu.max": "max 100000\n"}, 4, 0},
		"more than the cores": {map[string]string{"proc/7/cgroup": "0::/\n", "proc/self/mountinfo": v2, "sys/fs/cgroup/cpu.max": "800000 100000\n"}, 4, 0},
		"another namespace":   {map[string]string{"proc/7/cgroup": "0::/../b\n", "proc/self/mountinfo": v2, "sys/fs/cgroup/cpu.max": "1 2\n"}, 4, 0},
		"no cgroups":          {nil, 4, 0},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		a := newAllowance(firstCPUs(4), findQuota(root, 7))
		var busy time.Duration
		if a.quota != nil {
			busy, _, _ = a.busy()
		}
		if a.cores != c.cores || busy != c.busy {
			t.Errorf("%s: %v cores, busy %s; want %v, %s", name, a.cores, busy, c.cores, c.busy)
		}
	}
}

func TestSharedCoresAndQuotasCountOnce(t *testing.T) {
	limited := func(folder string) allowance { return newAllowance(firstCPUs(4), &quota{cores: 1.5, folder: folder}) }
	for want, allowances := range map[float64][]allowance{
		1.5: {limited("a"), limited("a")},
		3:   {limited("a"), limited("b")},
		2:   {newAllowance([]int{0, 1}, nil), newAllowance([]int{1}, nil)},
	} {
		if got := jointCores(allowances); got != want {
			t.Errorf("jointCores = %v, want %v", got, want)
		}
	}
}

func TestATreesTimeNeverFallsOrCountsTwice(t *testing.T) {
	var tr tree
	// A child is missed for one reading, and later one leaves for good.
	for i, c := range []struct{ sum, used time.Duration }{{10, 10}, {4, 10}, {11, 11}, {5, 11}, {6, 11}, {8, 13}} {
		if tr.advance(c.sum); tr.used != c.used {
			t.Fatalf("reading %d: used = %d, want %d", i, tr.used, c.used)
		}
	}
}

func TestAQuotasThrottlingIsReadFromEitherVersionAndOutlastsItsGroup(t *testing.T) {
	root := fstest.MapFS{
		"v1/cpu.stat": {Data: []byte("nr_periods 10\nnr_throttled 4\nthrottled_time 3000000\n")},
		"v2/cpu.stat": {Data: []byte("usage_usec 9\nnr_periods 20\nnr_throttled 1\nthrottled_usec 2000\n")},
	}
	limited := func(folder string) allowance {
		return newAllowance(firstCPUs(4), &quota{cores: 1, folder: folder, root: root})
	}
	allowances := []allowance{limited("v1"), limited("v2"), limited("v2")}
	for range 2 {
		if got := jointQuota(allowances); *got != (record.Quota{Periods: 30, ThrottledPeriods: 5, Throttled: 5 * time.Millisecond}) {
			t.Errorf("the account is %+v", got)
		}
		clear(root)
	}
	if got := jointQuota(append(allowances, newAllowance(firstCPUs(4), nil))); got != nil {
		t.Errorf("a process without a quota has the account %+v", got)
	}
}
