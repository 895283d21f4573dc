package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The names of the sets of cases.
const (
	Catalogue = "catalogue"
	NewShapes = "new-shapes"
	Mixes     = "mixes"
	Stalls    = "stalls"
	Reports   = "reports"
	Causes    = "causes"
	ORMs      = "orms"
	Tried     = "tried"
)

// shape builds a case from drawn parameters.
type shape func(*draw) Case

var sets = map[string][]shape{
	Catalogue: catalogue, NewShapes: newShapes, Mixes: mixes, Stalls: stalls, Reports: reports, Causes: causes, ORMs: orms,
	Tried: tried,
}

// A shape's place in its list picks its random stream: add at the end, and the
// parameters of the others stay as they were.
var catalogue = []shape{
	rowUpdateIdle, rowForUpdate, rowUpsert, rowForeignKey, rowAutocommit,
	rowChatty, rowJobQueue, rowBrief, rowFullPool, rowStacked,
	tableLock, advisoryTransaction, advisorySession, notifyLock,
	deadlocks, serializationFailures,
	poolSlowStatement, poolIdleInTransaction, poolHeldIdle, poolDeadlock,
	connectPerRequest, roleConnectionLimit,
	seqScan, heavyStatement, tempSpill, commitFlush, hostCPU,
	mutexWhole, mutexBrief, mutexAndConnect,
	serviceWorkers, serviceOutsideCall, serviceCPU, serviceRateLimit,
	otherClientDelays, otherClientStalls,
	healthyReads, healthySpreadUpdates, healthyNPlusOne, healthySharedAdvisory,
	healthySkipLocked, healthyNoDatabase,
	decoyBesideHealthy, decoyBesidePool, decoySpreadUpdates,
}

// newShapes are held out: they were written without sight of the diagnosis, and
// each is built differently from every case of the catalogue.
var newShapes = []shape{
	rowTriggerRollup, rowUniqueClaim, tableViewRefresh, advisoryPolled,
	writeSkew, unprunedPartitions, poolFanOut, blockedEventLoop,
	healthyCoalesced, healthyLongTail,
}

// mixes have several requests each, and background work.
var mixes = []shape{
	mixCheckout, mixOfTen, mixFlow, mixReplicas, mixAdvisory, mixTableLock,
	mixBatchHoldsRow, mixRefreshLocksTable, mixSweeperHoldsAdvisory,
	mixPoolExport, mixPoolCall, mixPoolFixedRate, mixLoopsFillPool, mixConnecting, mixCommitFlush,
	mixSerial, mixWorkers,
	mixScan, mixServiceCPU, mixReportsBurnCPU, mixPeriodicJobsBurnCPU,
	healthyMixBesideWorker, healthyMixWithReport, healthyMixWithHotRow,
}

// stalls are runs that are not steady, or not of the usual size.
var stalls = []shape{stallService, stallForGood, stallTool, stallRestart, starvedUsers, manyUsers}

// Cases returns the catalogue, with hold times, pool sizes, table names and
// lock keys drawn from seed. The same seed gives the same cases in any process.
func Cases(seed uint64) []Case { return build(catalogue, seed) }

// Set is like Cases for the named list.
func Set(name string, seed uint64) ([]Case, error) {
	shapes, ok := sets[name]
	if !ok {
		known := strings.Join(slices.Sorted(maps.Keys(sets)), ", ")
		return nil, fmt.Errorf("there is no set of cases named %q; choose from: %s", name, known)
	}
	return build(shapes, seed), nil
}

func build(shapes []shape, seed uint64) []Case {
	cases := make([]Case, len(shapes))
	for i, s := range shapes {
		cases[i] = s(newDraw(seed, uint64(i)))
	}
	return cases
}
