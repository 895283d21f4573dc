package host

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// quota is the tightest CPU limit on a cgroup or its ancestors.
type quota struct {
	cores float64
	// folder is the limited cgroup's, and usageFolder the one that counts its
	// time. They differ where cgroup v1 mounts the two controllers apart.
	folder, usageFolder string
	root                fs.FS
	// last is the account as last read, which outlasts the cgroup.
	last record.Quota
}

// findQuota reads a process's limit from a Linux file tree; nil if it has none.
func findQuota(root fs.FS, pid int) *quota {
	membership := readText(root, "proc/"+strconv.Itoa(pid)+"/cgroup")
	mounts := readText(root, "proc/self/mountinfo")
	mount, group, v1 := locateCgroup(membership, mounts, "cpu")
	var usageMount string
	if v1 {
		usageMount, _, _ = locateCgroup(membership, mounts, "cpuacct")
	} else {
		var ok bool
		if mount, group, ok = locateCgroup(membership, mounts, ""); !ok {
			return nil
		}
		usageMount = mount
	}
	var tightest *quota
	for ; ; group = path.Dir(group) {
		folder := path.Join(mount, group)
		limit, period, _ := strings.Cut(readText(root, folder+"/cpu.max"), " ")
		if v1 {
			limit, period = readText(root, folder+"/cpu.cfs_quota_us"), readText(root, folder+"/cpu.cfs_period_us")
		}
		// No limit reads "max" or -1.
		allowed, _ := strconv.ParseFloat(limit, 64)
		every, _ := strconv.ParseFloat(period, 64)
		if allowed > 0 && every > 0 && (tightest == nil || allowed/every < tightest.cores) {
			tightest = &quota{cores: allowed / every, folder: folder, usageFolder: path.Join(usageMount, group), root: root}
		}
		if group == "/" {
			return tightest
		}
	}
}

// locateCgroup returns where a controller's hierarchy is mounted, and the
// process's group within that mount. The controller "" is cgroup v2.
func locateCgroup(membership, mounts, controller string) (mount, group string, ok bool) {
	has := func(list string) bool { return slices.Contains(strings.Split(list, ","), controller) }
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && has(fields[1]) {
			group = fields[2]
		}
	}
	// A group outside this cgroup namespace cannot be reached.
	if group == "" || strings.HasPrefix(group, "/..") {
		return "", "", false
	}
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(kind) < 3 {
			continue
		}
		if controller == "" && kind[0] == "cgroup2" || controller != "" && kind[0] == "cgroup" && has(kind[2]) {
			// A container mounts its own group as the top.
			if within, found := strings.CutPrefix(group+"/", strings.TrimSuffix(place[3], "/")+"/"); found {
				return strings.TrimPrefix(place[4], "/"), path.Clean("/" + within), true
			}
		}
	}
	return "", "", false
}

// usage returns the CPU time that counted against the quota.
func (q *quota) usage() (time.Duration, bool) {
	if us, ok := q.stat(q.usageFolder)["usage_usec"]; ok {
		return time.Duration(us) * time.Microsecond, true
	}
	ns, err := strconv.ParseInt(readText(q.root, q.usageFolder+"/cpuacct.usage"), 10, 64)
	return time.Duration(ns), err == nil
}

// account returns how often, and for how long, the quota has held the group back.
func (q *quota) account() record.Quota {
	if stat := q.stat(q.folder); stat["nr_periods"] > q.last.Periods {
		q.last = record.Quota{
			Periods: stat["nr_periods"], ThrottledPeriods: stat["nr_throttled"],
			// Cgroup v1 has the first, and v2 the second.
			Throttled: time.Duration(stat["throttled_time"]) + time.Duration(stat["throttled_usec"])*time.Microsecond,
		}
	}
	return q.last
}

func (q *quota) stat(folder string) map[string]int64 {
	stat := map[string]int64{}
	for line := range strings.Lines(readText(q.root, folder+"/cpu.stat")) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			stat[name] = value
		}
	}
	return stat
}

// readText returns "" for a file that cannot be read.
func readText(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(data))
}
