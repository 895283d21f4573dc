package diagnose

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

// In the recording, each request makes one round trip, and one of them scans a
// table with the help of a parallel worker. Nothing else uses the database.
func TestAParallelScanIsOneStatementOfItsRequest(t *testing.T) {
	r := replay(t, "testdata/parallel-scan-1.jsonl.gz").Result()
	if len(r.Background) > 0 {
		t.Errorf("the background is %+v", r.Background)
	}
	for _, f := range r.Findings {
		if f.Kind == result.RoundTrips {
			t.Errorf("it found: %v", f.Evidence)
		}
	}
	said := regexp.MustCompile(`are read, ([\d.]+) times a second`).FindStringSubmatch(r.Verdict.Summary)
	if said == nil {
		t.Fatalf("the verdict counts no scans: %s", r.Verdict.Summary)
	}
	const fewestSent, mostSent = 54, 81 // a second, in the steps; the rest and a probe send none
	if scans, _ := strconv.ParseFloat(said[1], 64); scans < fewestSent/2 || scans > mostSent {
		t.Errorf("the verdict counts %v scans a second", scans)
	}
}
