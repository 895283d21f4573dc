package host

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/chokepoint/chokepoint/internal/record"
)

// allowance is the CPU that a process may use.
type allowance struct {
	// cpus are the numbers of the cores that it may run on.
	cpus []int
	// quota is set when a cgroup allows less than those cores.
	quota *quota
	cores float64
}

func newAllowance(cpus []int, q *quota) allowance {
	if q != nil && q.cores < float64(len(cpus)) {
		return allowance{cpus: cpus, quota: q, cores: q.cores}
	}
	return allowance{cpus: cpus, cores: float64(len(cpus))}
}

func firstCPUs(n int) []int {
	cpus := make([]int, n)
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}

// busy returns all the time spent within the allowance, by any process, and
// the part of it that a hypervisor took.
func (a allowance) busy() (busy, stolen time.Duration, ok bool) {
	if a.quota != nil {
		if used, ok := a.quota.usage(); ok {
			return used, 0, true
		}
	}
	times, err := cpu.Times(true)
	if err != nil {
		return 0, 0, false
	}
	var seconds, steal float64
	for i, t := range times {
		number, err := strconv.Atoi(strings.TrimPrefix(t.CPU, "cpu"))
		if err != nil {
			number = i
		}
		if slices.Contains(a.cpus, number) {
			seconds += t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal
			steal += t.Steal
		}
	}
	return time.Duration(seconds * float64(time.Second)), time.Duration(steal * float64(time.Second)), true
}

// jointCores is what several processes may use together: a core or a quota
// that they share counts once.
func jointCores(allowances []allowance) float64 {
	cpus, quotas := map[int]bool{}, map[string]bool{}
	var sum float64
	for _, a := range allowances {
		for _, number := range a.cpus {
			cpus[number] = true
		}
		if a.quota != nil {
			if quotas[a.quota.folder] {
				continue
			}
			quotas[a.quota.folder] = true
		}
		sum += a.cores
	}
	return min(sum, float64(len(cpus)))
}

// jointQuota sums the accounts of the quotas that bound several processes; nil
// unless each is under one.
func jointQuota(allowances []allowance) *record.Quota {
	sum, counted := &record.Quota{}, map[string]bool{}
	for _, a := range allowances {
		if a.quota == nil {
			return nil
		}
		if !counted[a.quota.folder] {
			counted[a.quota.folder] = true
			account := a.quota.account()
			sum.Periods += account.Periods
			sum.ThrottledPeriods += account.ThrottledPeriods
			sum.Throttled += account.Throttled
		}
	}
	return sum
}
