// Package marks holds every threshold of the diagnosis, each with its reason.
// None belongs to any one application.
package marks

// Ramp turns a figure into a strength of evidence: 0 up to From and 1 from To.
// A verdict near a mark is then doubtful, where a step would flip it.
type Ramp struct{ From, To float64 }

// At is the strength at a figure.
func (r Ramp) At(figure float64) float64 { return min(max((figure-r.From)/(r.To-r.From), 0), 1) }

// Middle is the figure at which it is as likely as not.
func (r Ramp) Middle() float64 { return (r.From + r.To) / 2 }

// Range is a factor's likeliest value and its plausible ends.
type Range struct{ Low, Value, High float64 }

// Parts of a whole, for "much", "most" and the like.
const (
	// Trace is what is there at all.
	Trace = 0.01
	// Negligible is under the error of a few hundred samples.
	Negligible = 0.05
	// Minor is measurable, but changes no decision.
	Minor = 0.1
	// Much is a part whose removal anybody would notice.
	Much = 0.3
	// Half divides "mostly" from "mostly not".
	Half = 0.5
	// MostRequests leaves out only the odd one.
	MostRequests = 0.9
)

// How much data it takes.
const (
	// FewRequests is the least that has a mean.
	FewRequests = 3
	// FewSamples is the least that shows anything, and EnoughSamples gives a median.
	FewSamples    = 5
	EnoughSamples = 20
	// FewRows is the resolved waits from which one row can be told from many.
	FewRows = 4
	// EdgeRequests can fall on either side of a step's edges.
	EdgeRequests = 2
	// Chance is the standard deviations within which a count may be luck.
	Chance = 3
	// EnoughSeconds of an interrupted step can still be judged.
	EnoughSeconds = 1.5
	// CounterLag is the factor by which a short step's counters can be off: the
	// server publishes them up to a second late.
	CounterLag = 2
	// CPUTick is the least use of a core that the kernel's 10 ms ticks show in a step.
	CPUTick = 0.02
	// SampleSkewUS allows for a sample and a reply being timed by different clocks.
	SampleSkewUS = 5000
	// AsFast is how much slower a run may be from noise alone.
	AsFast = 1.2
	// MoreLoad is a step up in load that would show a queue, if there were one.
	MoreLoad = 1.4
	// Broken is the share of requests cut off at which the rest say nothing.
	Broken = 0.2
	// Late is the generator's lag, as a part of the step, that spoils a schedule.
	Late = 0.02
)

// Telling requests from background work.
const (
	// RecentUS is how long after its last statement a backend still counts as at
	// work. It is just over the gap between samples, so quick statements show.
	RecentUS = 60_000
	// JustIdleWeight is what such a backend counts for, against a busy one.
	JustIdleWeight = 0.2
	// AtWork is the mean number of busy backends that is more than a heartbeat.
	AtWork = 0.15
	// Grown and MoreWork are the factor, and the backends, by which work must rise
	// with the load to be the load's. Steady work varies by less between short steps.
	Grown    = 1.5
	MoreWork = 0.3
	// MinorClient is the least part of the load's work that makes a group of backends the service's.
	MinorClient = 0.15
	// UsedAtAll is the part of the time at work that tells a used connection from a spare one.
	UsedAtAll = 0.1
	// KernelShare is the most CPU, beside the processes' own, that a request's
	// packets and wake-ups are taken to cost.
	KernelShare = 0.15
	// ColdCores is how many times as much the same request can cost on idle cores.
	ColdCores = 3
	// SlowCommitUS is a COMMIT that shows no wait, yet is too long to be CPU time.
	SlowCommitUS = 1000
)

// Other nodes.
const (
	// UnsampledCPU is the most CPU time of a server for each that shows as a running
	// backend: reading the request, sending the rows and the server's own processes do not.
	UnsampledCPU = 2
	// BusyProgram is the part of a core from which another program may be what is full.
	BusyProgram = 0.5
	// LagMS is the age of a standby's data from which a user who reloads a page sees the old one.
	LagMS = 1000
	// WALPageBytes a second are more than an idle server writes.
	WALPageBytes = 8192
)

// Throttling is the share of its periods in which a cgroup used up its quota.
// Bursts do that now and then at any load.
var Throttling = Ramp{0.25, 0.7}

// Stalls and starved users.
const (
	// StallMS is the shortest stall. Collectors and checkpoints pause healthy services for less.
	StallMS = 700
	// StallTimes is how many usual response times, or gaps, a stall must last.
	StallTimes = 3
	// SteadyMS is the least of a step that is judged once its stalls are left out.
	SteadyMS = 900
	// StarvedMS and StarvedTimes the median are what a starved request has waited.
	// In a fair queue one in a thousand waits as long.
	StarvedMS    = 1500
	StarvedTimes = 10
)

// Saturation: the shortfall against a service in which nothing queues. From
// From it is strained, and from To saturated.
var (
	// Users are a closed loop, where sharing a host costs a little at any load.
	Users = Ramp{0.2, 0.4}
	// Rate leaves less to chance.
	Rate = Ramp{0.05, 0.12}
)

// When a resource is full.
var (
	// Full is for cores. Work that passes between processes leaves gaps, so they never reach 100%.
	Full = Ramp{0.7, 0.9}
	// PoolFull is lower, as the server does not see a connection being handed over.
	PoolFull = Ramp{0.65, 0.85}
	// Contended is the share of the time with a waiter. At half, a lock is about 70% in use.
	Contended = Ramp{0.5, 0.8}
	// PolledFull is lower still: such a lock lies free between one holder and the next try.
	PolledFull = Ramp{0.45, 0.65}
	// MostlyWaiting is the share of the busy backends that wait for one thing.
	MostlyWaiting = Ramp{0.35, 0.55}
	// Deadlocks is the share of lock waits in a cycle, and Retries the rollbacks for each request.
	Deadlocks = Ramp{0.2, 0.35}
	Retries   = Ramp{0.15, 0.35}
	// Refusals is the share of failures from which the cores' use is theirs.
	Refusals = Ramp{0.3, 0.6}
	// OurCores and OfResponse are the share of the cores, and of a response, that
	// makes requests depend on something.
	OurCores   = Ramp{0.35, 0.6}
	OfResponse = Ramp{0.25, 0.5}
	// MainUser is the share of full cores after whose user they are named, from its middle.
	MainUser = Ramp{0.47, 0.63}
	// Connecting is lower, as that work can go altogether.
	Connecting = Ramp{0.2, 0.4}
	// Slowed is how many times as long statements take that are short of cores.
	Slowed = Ramp{1.25, 1.75}
	// OneThread is the share of a process's CPU time on one thread. A runtime's
	// collector and I/O threads take the rest.
	OneThread = Ramp{0.6, 0.9}
	// OneSlot bounds the requests at once of a serial service: its hold stretches
	// a little, and HTTP's own part runs beside it.
	OneSlot = Ramp{0.6, 1.3}
	// Warm is the use of the cores, or of one by the service, from which a request no longer wakes an idle one.
	Warm = Ramp{0.2, 0.85}
)

// What counts as one, and as the same.
const (
	// OneKey is the share of the waits that makes a row, or a key, the one.
	OneKey = 0.6
	// OneHolder is a mean that still rounds to one.
	OneHolder = 1.5
	// OneCore is the most that a single loop and its helper threads use.
	OneCore = 1.25
	// PassesOneRow is the use at which more requests pass than one row could allow, sampling errors and all.
	PassesOneRow = 1.6
	// SparePool is the part of the open connections that may be another part's of the service.
	SparePool = 0.25
	// WaitsToo is the part of the longest wait that shows a class to stand in the same queue.
	WaitsToo = 0.25
	// ShortGap is a part of the mean gap between replies. Of random replies 45% come
	// sooner; behind a turnstile no more than FewShortGaps do.
	ShortGap     = 0.6
	FewShortGaps = 0.15
	// Starving is the part of the requests' time behind background work from which
	// that is the limit, although more users would still add throughput.
	Starving = 0.7
)

// The ranking.
const (
	// Inferred is the strength of evidence for what is known by its effects alone,
	// and ByElimination for what has no sign of its own.
	Inferred      = 0.9
	ByElimination = 0.6
	// WithoutQueue is the part of its score that a full resource has when nobody is seen to wait for it.
	WithoutQueue = 0.5
	// Explains is the evidence from which a resource takes all that its symptoms owe it.
	Explains = 0.6
	// Named is the score that names a limit when something must be full, and
	// NamedInDoubt when the shortfall may be noise: that takes a queue too.
	Named        = 0.3
	NamedInDoubt = 0.6
	// RunnerUp is the score from which another resource is worth a test.
	RunnerUp = 0.2
	// Confident is the score, and Lead the lead over the next, of a verdict of high confidence.
	Confident = 0.8
	Lead      = 0.4
	// AsGuilty is the part of the top request's use from which background work is
	// blamed instead: stopping it then gains more than half.
	AsGuilty = 0.6
	// Agreement is how near a ceiling must come to the measured one to stand for it.
	Agreement = 0.1
	// Contradicted is the part of the measured throughput under which a ceiling is none.
	Contradicted = 0.7
)

// Nesting.
var (
	// Symptom is the part of a hold spent waiting for something full that makes that the cause.
	Symptom = Ramp{0.2, 0.55}
	// Stretched is a hold under load against one user's. Samples of a short hold are off by half.
	Stretched = Ramp{1.5, 3}
)

// What things cost, for findings and fixes.
const (
	// SomeChurn is the connections opened for each request that are more than a pool's renewal.
	SomeChurn = 0.05
	// ColdCaches is the part of the time to connect that a new backend's first statements add.
	ColdCaches = 0.33
	// ClientSide is the most of the service's CPU, or of the time to connect, that its side of that takes.
	ClientSide = 0.8
	// CostliestConnect is how many times the sampler's bare connect a driver's can
	// cost, with its authentication and its look-ups of types.
	CostliestConnect = 10
	// PoolerSaves is the part of the service's side that a pooler saves.
	PoolerSaves = 0.3
	// WakeMS allows for the time that an idle service and its cores take to wake.
	WakeMS = 2
	// TimeSliceMS is about how long a statement runs before it is put on a core anew.
	TimeSliceMS = 2
	// WakeUpsInAWait is how often a statement is woken that waits for the WAL lock, its write and its flush.
	WakeUpsInAWait = 4
	// ColdTripMS is the CPU time that both ends of a round trip lose by sleeping between trips.
	ColdTripMS = 0.3
	// QuickestTripMS is a round trip on loopback.
	QuickestTripMS = 0.1
	// CheapStatement is a look-up by key, in empty round trips.
	CheapStatement = 2
	// ManyTrips are more than a request's distinct needs explain.
	ManyTrips = 10
	// TinyTableRows are read whole as fast as through an index, and ScanMS is what reading more takes.
	TinyTableRows = 5000
	ScanMS        = 1
	// SlowCallMS is the time from which one call of a statement is worth naming.
	SlowCallMS = 10
	// WorthMovingMS is the least time in the service that is more than a driver's own.
	WorthMovingMS = 3
	// Outlier is how many times the others' cost makes a request stand out.
	Outlier = 4.0
	// Crowded is the backends for each core from which they only slow one another.
	Crowded = 4
	// SteadyClimb is the part of a gauge's variance that a line must explain for a backlog.
	SteadyClimb = 0.7
	// Drift is the change between a step's halves that is more than noise.
	Drift = 0.25
	// Helps is the gain from which a change is worth making.
	Helps = 1.1
)

// Predictions.
const (
	// Noise is the usual error of a demand, and DrawNoise that of a mix's, which a
	// short step draws lopsided.
	Noise     = 0.07
	DrawNoise = 0.15
	// Knee is the sharpness of the bend between the load's bound and a ceiling: where
	// they meet, 8 loses 8%. BluntKnee loses a fifth, as one server of random holds does.
	Knee      = 8
	BluntKnee = 3
	// LeastLeft is what remains of any demand: no work becomes free.
	LeastLeft = 0.002
	// WidestRange is the most that a range's top may be of its bottom.
	WidestRange = 3
)

// ChattyHold is the range of a hold of many round trips, each of which load slows a little.
var ChattyHold = Range{0.85, 1, 1.25}

// The ranges of CPU time, as factors, when it was measured on busy and on idle cores.
var (
	BusyCPU = Range{0.75, 1, 1.25}
	IdleCPU = Range{0.55, 1, 1.6}
	// Economy is the power of the gain in throughput by which a request's CPU time
	// falls: by a tenth at twice the rate, and by a third at twenty times.
	Economy = Range{0, 0.15, 0.25}
)

// The part of a cost that each kind of fix removes. These are judgements, not
// measurements, which is why their ranges are wide.
var (
	// Indexing leaves a look-up, unless the filter matches many rows.
	Indexing = Range{0.9, 1, 1}
	// Rewriting is for work that is far costlier than its like.
	Rewriting = Range{0.75, 0.95, 1}
	// Profiling is for work of which nothing more is known.
	Profiling = Range{0.2, 0.5, 0.8}
	// Batching still reads the rows.
	Batching = Range{0.6, 0.9, 1}
	// Pooling is short of all when the cost was overestimated.
	Pooling = Range{0.75, 0.97, 1}
	// UnseenOwnTime is the part of the bound that is reached when a request was never
	// seen without its wait: it may do more than what was counted, never less.
	UnseenOwnTime = Range{0.35, 0.7, 1}
	// OrderedLocks is the part of the bound that is reached when locks are still waited for.
	OrderedLocks = Range{0.25, 0.45, 0.75}
)

// The proof.
const (
	// ProofDelay is a part of the hold: plain to see, yet no bottleneck of its own.
	ProofDelay = 0.5
	// ProofHolds is how many holds a round lasts, within ProofLeastMS and ProofMostMS.
	ProofHolds   = 12
	ProofLeastMS = 1000
	ProofMostMS  = 10_000
	// Confirmed is the part of the predicted loss that the inside arm must lose, and
	// Refuted the part under which the verdict is withdrawn.
	Confirmed = 0.6
	Refuted   = 0.35
	// AsMuch is the part of the inside arm's loss at which the outside arm lost the same.
	AsMuch = 0.8
)
