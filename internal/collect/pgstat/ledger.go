package pgstat

import (
	"slices"
	"time"
)

// ledger counts what the sampler itself costs the server, over all its sessions.
type ledger struct {
	sessions     int64
	transactions int64
	wall         time.Duration
	roundTrip    time.Duration

	// reported is how many of the transactions PostgreSQL 14 has been told of.
	// Its backends report on going idle, at most once in reportInterval.
	reported   int64
	reportedAt time.Time

	// estimated is the server's time as inferred from recent, the latest wall
	// times of each query.
	estimated time.Duration
	recent    map[string][]time.Duration

	// readCPU is nil when the present backend's CPU time cannot be read.
	readCPU      func() (time.Duration, bool)
	cpu, lastCPU time.Duration
}

const (
	reportInterval = 500 * time.Millisecond
	recentTimes    = 8
)

func cpuReader(read func(int) (time.Duration, bool), pid int) func() (time.Duration, bool) {
	return func() (time.Duration, bool) {
		if read == nil {
			return 0, false
		}
		return read(pid)
	}
}

// connected counts a session, and the transaction in which a backend starts up.
func (l *ledger) connected() {
	l.sessions++
	l.transactions++
}

func (l *ledger) ran(transactions int64) {
	l.transactions += transactions
	if now := time.Now(); now.Sub(l.reportedAt) >= reportInterval {
		l.reported, l.reportedAt = l.transactions, now
	}
}

// waited counts one round trip. The quickest of a query's recent runs stands
// for its cost, because the others mostly measure the wait for a busy core.
func (l *ledger) waited(sql string, wall time.Duration) {
	l.wall += wall
	if l.recent == nil {
		l.recent = map[string][]time.Duration{}
	}
	times := append(l.recent[sql], wall)
	times = times[max(len(times)-recentTimes, 0):]
	l.recent[sql] = times
	l.estimated += max(slices.Min(times)-l.roundTrip, 0)
}

// meter starts counting a new backend's CPU time, or stops if read is nil.
func (l *ledger) meter(read func() (time.Duration, bool)) {
	l.readCPU, l.lastCPU = read, 0
}

// backendCPU returns the CPU time of every backend that could be read.
func (l *ledger) backendCPU() time.Duration {
	if l.readCPU != nil {
		if now, ok := l.readCPU(); ok && now > l.lastCPU {
			l.cpu += now - l.lastCPU
			l.lastCPU = now
		}
	}
	return l.cpu
}

// spent is the best measure there is of the server's time so far.
func (l *ledger) spent() time.Duration {
	if l.readCPU != nil {
		return l.backendCPU()
	}
	return l.estimated
}
