package k6

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	ms     = time.Millisecond
	second = time.Second
	okTags = `"method":"GET","name":"http://shop.test/orders","url":"http://shop.test/orders","status":"200","expected_response":"true"`
)

var origin = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

// fixture writes what k6 would.
type fixture struct{ bytes.Buffer }

func (f *fixture) point(metric string, at time.Duration, value float64, tags string) {
	fmt.Fprintf(f, `{"metric":%q,"type":"Point","data":{"time":%q,"value":%g,"tags":{%s}}}`+"\n",
		metric, origin.Add(at).In(time.FixedZone("", -5*3600)).Format(time.RFC3339Nano), value, tags)
}

func (f *fixture) iteration(start, latency, sleep time.Duration, tags string) {
	f.point("http_reqs", start+latency, 1, tags)
	f.point(metricRequest, start+latency, latency.Seconds()*1000-1, tags)
	f.point(metricBlocked, start+latency, 1, tags)
	f.point(metricIteration, start+latency+sleep, (latency+sleep).Seconds()*1000, "")
}

// closedLoop runs levels[i] users in second i, from one second in.
func (f *fixture) closedLoop(levels []int, latency, sleep time.Duration) *fixture {
	for i, users := range levels {
		from := time.Duration(i+1) * second
		f.point(metricUsers, from+second/2, float64(users), "")
		for range users {
			for at := from; at < from+second; at += latency + sleep {
				f.iteration(at, latency, sleep, okTags)
			}
		}
	}
	return f
}

func (f *fixture) save(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "k6.json")
	if err := os.WriteFile(path, f.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// watched is a watch recording with a sample every 100 ms and a second to settle.
func watched(start time.Time, length time.Duration) func(record.Sink) error {
	return func(sink record.Sink) error {
		sink(record.Record{Header: &record.Header{StartedAt: start, Mode: record.ModeWatch}})
		sink(record.Record{Step: &record.Step{Purpose: record.PurposeLoad}})
		sink(record.Record{Phase: &record.Phase{Name: record.PhaseMeasure}})
		for at := time.Duration(0); at < length; at += 100 * ms {
			sink(record.Record{At: at, Activity: &record.Activity{}})
		}
		sink(record.Record{At: length, Phase: &record.Phase{Name: record.PhaseDone}})
		sink(record.Record{At: length, Step: &record.Step{Purpose: record.PurposeSettle}})
		sink(record.Record{At: length + second, Phase: &record.Phase{Name: record.PhaseDone}})
		sink(record.Record{At: length + second, End: &record.End{Reason: record.EndComplete}})
		return nil
	}
}

// measured sums a step's measure phase.
type measured struct {
	record.Step
	span, paused              time.Duration
	ended, scheduled, dropped int64
	ok                        record.Histogram
	errors                    map[string]int64
}

func (m measured) throughput() float64 { return float64(m.ended) / m.span.Seconds() }

// join checks the rules of a recording, and returns its records and load steps.
func join(t *testing.T, path string, source func(record.Sink) error) (records []record.Record, steps []*measured) {
	t.Helper()
	if err := Join(path, source, func(r record.Record) { records = append(records, r) }); err != nil {
		t.Fatal(err)
	}
	if records[0].Header == nil || records[0].Header.Mode != record.ModeK6 || records[len(records)-1].End == nil {
		t.Fatalf("the recording runs from %+v to %+v", records[0], records[len(records)-1])
	}
	phase, m := record.PhaseDone, &measured{}
	for i, r := range records {
		switch {
		case r.At < records[max(i-1, 0)].At:
			t.Fatalf("record %d goes back in time", i)
		case r.Step != nil && phase != record.PhaseDone:
			t.Fatalf("a step begins at %s in the phase %q of another", r.At, phase)
		case r.Step != nil:
			if phase, m = "", (&measured{Step: *r.Step, errors: map[string]int64{}}); m.Purpose == record.PurposeLoad {
				steps = append(steps, m)
			}
		case r.Phase != nil:
			phase = r.Phase.Name
		case r.Load != nil && phase == record.PhaseMeasure:
			m.span, m.paused, m.ended = m.span+r.Load.Span, m.paused+r.Load.Paused, m.ended+r.Load.EndedOK
			for _, q := range r.Load.Requests {
				if q.Scheduled != q.OK.Count()+q.Failed.Count()+q.Dropped {
					t.Fatalf("the counts do not add up: %+v", q)
				}
				m.scheduled, m.dropped = m.scheduled+q.Scheduled, m.dropped+q.Dropped
				m.ok.Merge(q.OK)
				for cause, n := range q.Errors {
					m.errors[cause] += n
				}
			}
		}
	}
	return records, steps
}

func usersOf(steps []*measured) (users []int) {
	for _, m := range steps {
		users = append(users, m.Users)
	}
	return users
}
