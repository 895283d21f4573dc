package faults_test

import (
	"testing"

	"github.com/chokepoint/chokepoint/tools/score/faults"
)

func TestEveryReportIsAMixWithOneCulpritOnAnySeed(t *testing.T) {
	for seed := range uint64(50) {
		cases, err := faults.Set(faults.Reports, seed)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			sent := map[string]bool{}
			for _, r := range c.Requests {
				sent[r.Name()] = r.Weight > 0
			}
			if n := len(sent); n != len(c.Requests) || n < 3 || n > 6 {
				t.Errorf("%s-%d has the requests %v", c.Name, seed, c.Requests)
			}
			byBackground := c.Truth.Background != "" || c.Truth.BackgroundStatement != ""
			if sent[c.Truth.Request] == byBackground {
				t.Errorf("%s-%d must blame either a request or background work: %+v", c.Name, seed, c.Truth)
			}
		}
	}
}
