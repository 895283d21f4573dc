package distribute

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// leftOut is the value of a Pod's field that leaves the choice to the cluster.
const leftOut = "none"

// Pod holds what a cluster's rules may refuse, as the flags give it. Each field
// may be "none".
type Pod struct {
	// User is the number of both the user and the group.
	User string
	// CPU and Memory are requests, as Kubernetes writes quantities.
	CPU, Memory string
}

// DefaultPod has the user that images without root have by custom.
var DefaultPod = Pod{User: "65532", CPU: "1", Memory: "256Mi"}

var (
	cpuQuantity = regexp.MustCompile(`^(\d+m|\d*\.?\d{1,3})$`)
	// A unit is required, since 256 is bytes to Kubernetes, and 256m a quarter of one.
	memoryQuantity = regexp.MustCompile(`^\d*\.?\d+(k|Ki|[MGT]i?)$`)
)

func (p Pod) check() error {
	switch {
	case p.User != leftOut && p.userID() <= 0:
		return fmt.Errorf("--pod-user %q is not the number of a user other than root; give one, or none to let the cluster choose", p.User)
	case p.CPU != leftOut && !cpuQuantity.MatchString(p.CPU):
		return fmt.Errorf("--pod-cpu %q is not a number of cores; give one like 2, 0.5 or 500m, or none", p.CPU)
	case p.Memory != leftOut && !memoryQuantity.MatchString(p.Memory):
		return fmt.Errorf("--pod-memory %q is not an amount of memory; give one like 128Mi or 1Gi, or none", p.Memory)
	}
	return nil
}

// userID is 0 unless User is a number that the API takes.
func (p Pod) userID() int {
	id, err := strconv.ParseInt(p.User, 10, 32)
	if err != nil {
		return 0
	}
	return int(id)
}

func (p Pod) security() podSecurity {
	return podSecurity{RunAsNonRoot: true, RunAsUser: p.userID(), RunAsGroup: p.userID(), Seccomp: seccomp{"RuntimeDefault"}}
}

func (p Pod) resources() resources {
	return resources{quantities{CPU: strings.TrimPrefix(p.CPU, leftOut), Memory: strings.TrimPrefix(p.Memory, leftOut)}}
}
