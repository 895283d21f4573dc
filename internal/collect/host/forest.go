package host

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// tick is the unit of /proc's times on every architecture that Go supports.
const tick = 10 * time.Millisecond

// process is one reading of a process.
type process struct {
	name    string
	parent  int
	threads int
	// These three are known on Linux only.
	group, session int
	kernel         bool
	// birth tells a process from a later one with the same ID. Its unit is the
	// system's own.
	birth int64
	// own is its threads' CPU time, and reaped that of the children it waited for.
	own, reaped time.Duration
}

// executable drops what a server adds to its name, as in "gunicorn: worker".
func (p process) executable() string {
	if end := strings.IndexAny(p.name, ": "); end > 0 {
		return p.name[:end]
	}
	return p.name
}

// isWorkerOf says whether the process is a copy of its parent. A shell or a
// supervisor gives each job a process group within its own session.
func (p process) isWorkerOf(parent process) bool {
	isJob := p.group != parent.group && p.session == parent.session
	return !isJob && p.executable() == parent.executable()
}

// forest sums the CPU time of some process trees. A nil forest has none.
type forest struct {
	trees      []*tree
	allowances []allowance
}

// tree is a process and its descendants.
type tree struct {
	root  int
	birth int64
	ended bool
	// used never falls. It is the sum over the live processes plus lost, the
	// time of those that left without a member reaping them.
	used, lost time.Duration
	short      bool
	members    []int // at the last reading
}

// newForest returns nil if none of the processes exists.
func newForest(roots ...int) *forest {
	f := &forest{}
	for _, pid := range roots {
		f.add(pid)
	}
	if len(f.trees) == 0 {
		return nil
	}
	return f
}

func (f *forest) add(pid int) {
	if p, ok := readProcess(pid); ok && pid != os.Getpid() {
		f.trees = append(f.trees, &tree{root: pid, birth: p.birth})
		f.allowances = append(f.allowances, allowanceOf(pid))
	}
}

func (f *forest) alive() bool { return !f.trees[len(f.trees)-1].ended }

func (f *forest) markRoots(taken map[int]bool) {
	if f == nil {
		return
	}
	for _, t := range f.trees {
		if !t.ended {
			taken[t.root] = true
		}
	}
}

// members returns the processes of the last reading.
func (f *forest) members() (pids []int) {
	if f == nil {
		return nil
	}
	for _, t := range f.trees {
		pids = append(pids, t.members...)
	}
	return pids
}

// read sums the trees, leaving out the subtrees whose roots are taken, and what
// a launcher started besides its own workers.
func (f *forest) read(family *family, taken, launchers map[int]bool) *record.ProcessCPU {
	if f == nil {
		return nil
	}
	sum := &record.ProcessCPU{Cores: jointCores(f.allowances), Quota: jointQuota(f.allowances)}
	for _, t := range f.trees {
		t.read(family, taken, launchers)
		sum.Processes += len(t.members)
		sum.Used += t.used
	}
	return sum
}

// read updates used and members.
func (t *tree) read(family *family, taken, launchers map[int]bool) {
	root, ok := family.process(t.root)
	if t.ended = t.ended || !ok || root.birth != t.birth; t.ended {
		t.members = nil
		return
	}
	var sum time.Duration
	seen := map[int]bool{}
	// A parent is read before its children, so one that exits meanwhile is
	// missed for a moment and never counted twice.
	var visit func(pid int, p process)
	visit = func(pid int, p process) {
		seen[pid] = true
		if sum += p.own; !launchers[pid] {
			sum += p.reaped
		}
		for _, id := range family.children(pid, p) {
			if taken[id] || seen[id] {
				continue
			}
			child, ok := family.process(id)
			stranger := isPostgres(child) && !isPostgres(root) || launchers[pid] && (launchers[id] || !child.isWorkerOf(p))
			if ok && child.parent == pid && !stranger {
				visit(id, child)
			}
		}
	}
	visit(t.root, root)
	t.advance(sum)
	t.members = slices.Sorted(maps.Keys(seen))
}

// advance takes a new sum over the live processes. A shortfall that outlasts
// one reading is time that left the tree for good.
func (t *tree) advance(sum time.Duration) {
	switch total := sum + t.lost; {
	case total >= t.used:
		t.used, t.short = total, false
	case t.short:
		t.lost, t.short = t.used-sum, false
	default:
		t.short = true
	}
}
