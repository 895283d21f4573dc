package faults

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// reports are held out: each keeps the mechanism and the fix of a public bug
// report, and was written without sight of the diagnosis.
var reports = []shape{
	reportEveryTotal, reportIndexOnEachUse, reportFalseConflicts, reportLoginMutex,
	reportErrorsCloseConnections, reportListenersKeepPool,
	reportCompiledQuery, reportCascadeScans, reportWokenWorkers, reportLazyLoading,
}

// report ends a mix that rebuilds a report. Its steps are longer than other
// mixes', as real work varies more than a pause does.
func (m *mix) report(pool int, truth Truth) Case {
	c := m.build(pool, truth)
	c.Load.Duration = 2500 * time.Millisecond
	return c
}

// takenByBackground is the truth of cores that background work fills from inside
// the database. The requests' own use of them makes host-cpu a fair name too.
func takenByBackground() Truth {
	return Truth{Limit: result.DBCPU, Also: result.HostCPU, Findings: kinds(result.BackgroundWork)}
}
