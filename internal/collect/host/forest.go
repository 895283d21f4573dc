package host

import (
	"os"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// process is one reading of a process.
type process struct {
	name    string
	parent  int
	threads int
	// birth tells a process from a later one with the same ID. Its unit is the
	// system's own.
	birth int64
	// own is its threads' CPU time, and reaped that of the children it waited for.
	own, reaped time.Duration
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

// read sums the trees, leaving out the subtrees whose roots are taken.
func (f *forest) read(family *family, taken map[int]bool) *record.ProcessCPU {
	if f == nil {
		return nil
	}
	sum := &record.ProcessCPU{Cores: jointCores(f.allowances)}
	for _, t := range f.trees {
		sum.Processes += t.read(family, taken)
		sum.Used += t.used
	}
	return sum
}

// read updates used and returns the number of processes.
func (t *tree) read(family *family, taken map[int]bool) int {
	root, ok := readProcess(t.root)
	if t.ended = t.ended || !ok || root.birth != t.birth; t.ended {
		return 0
	}
	var sum time.Duration
	seen := map[int]bool{}
	// A parent is read before its children, so one that exits meanwhile is
	// missed for a moment and never counted twice.
	var visit func(pid int, p process)
	visit = func(pid int, p process) {
		seen[pid] = true
		sum += p.own + p.reaped
		for _, id := range family.children(pid, p) {
			if taken[id] || seen[id] {
				continue
			}
			if child, ok := readProcess(id); ok && child.parent == pid {
				visit(id, child)
			}
		}
	}
	visit(t.root, root)
	t.advance(sum)
	return len(seen)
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
