package marks

// The capacity, and the plan for a goal.
const (
	// Lasting is the most of a ceiling that random arrivals can keep up for long.
	Lasting = 0.97
	// Halvings find a rate to within a thousandth.
	Halvings = 10
	// RarestTail stands for the slowest request, which has no quantile.
	RarestTail = 0.001
	// MayFail is the part of the requests that a rate may lose, beyond what one user does, when no threshold says.
	MayFail = 0.01
	// Wander times the root of the requests that passed a queue is growth that may be chance.
	Wander = 0.4
	// UnderWay times the root of those that it holds when none waits comes on top.
	UnderWay = 2.5
	// FewJobs more in a gauge are no backlog.
	FewJobs = 5
	// LightestLoad is the part of the ceiling at which hardly a request finds another.
	LightestLoad = 0.05
	// FarthestRate is how many times the ramp's throughput a search may send, unless it is told.
	FarthestRate = 4
	// Misfit is the measured capacity, against the model's, under which the ladder does not explain it.
	Misfit = 0.4

	// MetSeconds of requests that meet at a lock are a few samples' worth.
	MetSeconds = 0.2

	// GoalMargin is what a plan must be predicted to reach, against the goal.
	GoalMargin = 1.05
	// SizeMargin is what replicas and connections are sized for.
	SizeMargin = 1.3
	// BeyondGoal is how many times the goal a prediction may be: nothing was measured near there.
	BeyondGoal = 3
	// MostLegs bounds a plan, whose later fixes rest on ever less.
	MostLegs = 8
	// MostReplicas is where a plan gives up.
	MostReplicas = 256
	// MostHardware is that for a factor on the cores.
	MostHardware = 16
	// FindsNoConnection is the chance of a wait for which a pool that was not seen is sized.
	FindsNoConnection = 0.02
)
