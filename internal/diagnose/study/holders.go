package study

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// findLongHolders marks those who block a lone user for longer than a request
// lasts. One user cannot queue behind itself.
func (s *Study) findLongHolders(l *Level) {
	longestUS := int64(0)
	for _, r := range l.Requests {
		if r.OK.Count() > 0 {
			longestUS = max(longestUS, 2*r.OK.Quantile(0.5).Microseconds()+marks.SampleSkewUS)
		}
	}
	for _, sample := range l.Samples.List {
		if sample.Locks == nil || len(sample.Locks.Waits) == 0 {
			continue
		}
		backends := sample.ByPID()
		for _, wait := range sample.Locks.Waits {
			root, seen := backends[wait.Root]
			if seen && s.Ours(root) && s.Ours(backends[wait.PID]) && max(root.TransactionUS, root.StateUS) > longestUS {
				s.cast.strangers[tenancyOf(root)] = true
			}
		}
	}
}

// findLoneHolders marks holders that never wait and run statements that no
// other backend runs. A pool's connections all take turns at the same work.
func (s *Study) findLoneHolders(all []*Level) {
	holders, waited := map[int]bool{}, map[int]bool{}
	runBy := map[record.StatementID]map[int]bool{}
	for _, l := range all {
		for _, sample := range l.Samples.List {
			if sample.Locks != nil {
				for _, wait := range sample.Locks.Waits {
					holders[wait.Root], waited[wait.PID] = true, true
				}
			}
		}
		s.eachBackend(l, func(b record.Backend) {
			if s.Ours(b) && !s.isControl(b.Statement) {
				if runBy[b.Statement] == nil {
					runBy[b.Statement] = map[int]bool{}
				}
				runBy[b.Statement][b.PID] = true
			}
		})
	}
	shares := map[int]bool{} // by pid: whether any of its statements is another's too
	for _, pids := range runBy {
		for pid := range pids {
			shares[pid] = shares[pid] || len(pids) > 1
		}
	}
	for _, pid := range facts.Keys(holders) {
		if shared, seen := shares[pid]; seen && !shared && !waited[pid] && len(shares) > 2 {
			s.cast.estrange(pid)
		}
	}
}
