package distribute

import (
	"fmt"
	"time"
)

// Kubectl returns the start of a command that acts in the Job's namespace.
func (j Job) Kubectl() string {
	if j.Namespace == "" {
		return "kubectl"
	}
	return "kubectl -n " + j.Namespace
}

// Await returns a shell command that ends when the Job does, well or badly, or
// says why its pods were not all running within startIn.
//
// kubectl can't wait for Complete or Failed, so it waits for the newest condition,
// whichever that is. A Job whose pods are refused never gets one.
func (j Job) Await(startIn time.Duration) string {
	return fmt.Sprintf(`%[1]s wait job/%[2]s --for=jsonpath='{.status.ready}'=%[3]d --timeout=%[4]s &&
  %[1]s wait job/%[2]s --for=jsonpath='{.status.conditions[-1].status}'=True --timeout=1h ||
  %[1]s describe job/%[2]s`, j.Kubectl(), j.Name, j.Workers, fmt.Sprintf("%.0fs", max(startIn, time.Second).Seconds()))
}
