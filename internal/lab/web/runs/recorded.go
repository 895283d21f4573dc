package runs

import (
	"bytes"
	"embed"
	"encoding/json"
	"path"
	"sync"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The recorded runs are recordings, not results, so the page shows what today's
// diagnosis makes of them.
//
//go:embed recorded
var shipped embed.FS

// IndexFile lists the recordings beside it, as Entries.
const IndexFile = "index.json"

// Entry describes a recorded run.
type Entry struct {
	ID         string `json:"id"`
	Experiment string `json:"experiment"`
	// Switches has every switch, so that a new default can't mislabel the run.
	Switches string `json:"switches"`
}

// File is the name of the run's recording.
func (e Entry) File() string { return e.ID + ".jsonl.gz" }

// recordedRuns diagnoses the recordings once, for any number of labs.
var recordedRuns = sync.OnceValues(readRecorded)

func readRecorded() ([]Run, error) {
	index, err := shipped.ReadFile(path.Join("recorded", IndexFile))
	if err != nil {
		return nil, err
	}
	var entries []Entry
	if err := json.Unmarshal(index, &entries); err != nil {
		return nil, err
	}
	var list []Run
	for _, entry := range entries {
		experiment, err := setup.Find(entry.Experiment)
		if err != nil {
			return nil, err
		}
		run := Run{ID: entry.ID, State: Recorded}
		if run.Settings, err = experiment.ParseQuery(entry.Switches); err != nil {
			return nil, err
		}
		if run.Result, err = replay(entry.File()); err != nil {
			return nil, err
		}
		run.Settings.Excuse(run.Result)
		list = append(list, run)
	}
	return list, nil
}

func replay(name string) (*result.Result, error) {
	content, err := shipped.ReadFile(path.Join("recorded", name))
	if err != nil {
		return nil, err
	}
	return investigate.ReplayWith(bytes.NewReader(content), "-")
}
