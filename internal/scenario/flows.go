package scenario

import (
	"cmp"
	"fmt"
	"slices"
)

// Flow is a sequence of requests, of which a pass sends all.
type Flow struct {
	Name   string
	Weight float64
	// From and To bound its part of Scenario.Requests, as those of a slice do.
	From, To int
}

// Passes returns what a pass chooses from: the flows, or else each request of
// the mix as a flow of its own.
func (s *Scenario) Passes() []Flow {
	if len(s.Flows) > 0 {
		return s.Flows
	}
	if s.Flow {
		return []Flow{{Weight: 1, To: len(s.Requests)}}
	}
	var passes []Flow
	for i, r := range s.Requests {
		passes = append(passes, Flow{Name: r.Name, Weight: r.Weight, From: i, To: i + 1})
	}
	return passes
}

func readFlows(v value, shared []Header) (requests []Request, flows []Flow) {
	uses, seen := map[string]int{}, map[string]bool{}
	for i, item := range v.list() {
		s := item.section(sectionKeys["flow"])
		flow := Flow{Name: cmp.Or(s.get("name").word(), fmt.Sprintf("flow %d", i+1)), Weight: 1, From: len(requests)}
		if seen[flow.Name] {
			item.failf("two flows are named %q", flow.Name)
		}
		seen[flow.Name] = true
		if weight := s.get("weight"); weight.set() {
			flow.Weight = weight.number()
		}
		own := readRequests(s.need("requests"), shared, true)
		// A flow that is switched off counts too, so that switching it renames nothing.
		for _, r := range own {
			uses[r.Name]++
		}
		if flow.Weight > 0 {
			requests = append(requests, own...)
			flow.To = len(requests)
			flows = append(flows, flow)
		}
	}
	if len(flows) == 0 {
		v.failf("expected at least one flow with a weight above 0, as in {name: browse, requests: [GET /]}")
	}
	for _, flow := range flows {
		for i := flow.From; i < flow.To; i++ {
			if r := &requests[i]; uses[r.Name] > 1 {
				if r.Name += " (" + flow.Name + ")"; uses[r.Name] > 0 {
					v.failf("two requests are named %q: their figures could not be told apart", r.Name)
				}
			}
		}
	}
	return slices.Clip(requests), flows
}
