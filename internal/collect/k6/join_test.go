package k6

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

func within(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

func TestPlateausBecomeStepsWithSleepKeptApart(t *testing.T) {
	f := new(fixture).closedLoop([]int{1, 1, 4, 4, 16, 16, 16}, 20*ms, 30*ms)
	f.iteration(600*ms, 100*ms, 0, okTags+`,"group":"::setup"`)
	records, steps := join(t, f.save(t), watched(origin, 9*second))
	if !slices.Equal(usersOf(steps), []int{1, 4, 16}) {
		t.Fatalf("users = %v", usersOf(steps))
	}
	for _, m := range steps {
		users := float64(m.Users)
		if !within(m.throughput(), 20*users, 0.03) || m.ok.Quantile(0.5) != 20*ms || m.span < 1500*ms ||
			!within(m.paused.Seconds(), 0.6*users*m.span.Seconds(), 0.03) {
			t.Errorf("%d users: %.1f a second, p50 %s, paused %s in %s", m.Users, m.throughput(), m.ok.Quantile(0.5), m.paused, m.span)
		}
	}
	var purposes []record.Purpose
	var samples int
	for _, r := range records {
		if r.Step != nil {
			purposes = append(purposes, r.Step.Purpose)
		}
		if r.Activity != nil {
			samples++
		}
	}
	if fmt.Sprint(purposes) != "[rest load load load settle]" || records[1].Step.Duration != 600*ms || samples != 90 {
		t.Errorf("purposes = %v, rest = %+v, %d samples", purposes, records[1].Step, samples)
	}
	if h := records[0].Header; h.Target != "http://shop.test" || len(h.Requests) != 1 || h.Requests[0].Name != "GET /orders" {
		t.Errorf("header = %+v", h)
	}
}

func TestRampsAreCutIntoAFewSteps(t *testing.T) {
	var slow []int
	for users := 1; users <= 20; users++ {
		slow = append(slow, users, users, users)
	}
	_, steps := join(t, new(fixture).closedLoop(slow, 500*ms, 0).save(t), watched(origin, 62*second))
	if users := usersOf(steps); len(users) != maxSteps || users[0] != 1 || !slices.IsSorted(users) {
		t.Errorf("a slow ramp gave %v", users)
	}
	quick := []int{2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 20, 20, 20, 15, 10, 5}
	_, steps = join(t, new(fixture).closedLoop(quick, 100*ms, 0).save(t), watched(origin, 18*second))
	if users := usersOf(steps); !slices.Equal(users, []int{4, 10, 16, 20}) {
		t.Errorf("up, hold and down gave %v", users)
	}
	for _, m := range steps {
		if m.paused > m.span/100 {
			t.Errorf("%d users who never sleep paused for %s", m.Users, m.paused)
		}
	}
}

func TestArrivalRatesBecomeRateSteps(t *testing.T) {
	for _, drops := range []bool{false, true} {
		var f fixture
		for at := second; at < 5*second; at += 100 * ms {
			f.iteration(at, 7*ms, 0, okTags)
		}
		for i := range 200 {
			if at := 5*second + time.Duration(i)*20*ms; drops && i%2 == 1 {
				f.point(metricDropped, at, 1, "")
			} else {
				f.iteration(at, 7*ms, 0, okTags)
			}
		}
		for at := second; at < 9*second; at += second {
			f.point(metricUsers, at, 1, "")
		}
		_, steps := join(t, f.save(t), watched(origin, 10*second))
		if len(steps) != 2 || steps[0].Rate != 10 || !within(steps[1].Rate, 50, 0.02) || steps[1].Users != 0 {
			t.Fatalf("drops=%t: %d steps, the first %+v", drops, len(steps), steps[0].Step)
		}
		if top := steps[1]; drops != within(float64(top.dropped), float64(top.scheduled)/2, 0.05) {
			t.Errorf("drops=%t: %d of %d dropped", drops, top.dropped, top.scheduled)
		}
	}
}

func TestFailuresAreNamedAndNamesAreBounded(t *testing.T) {
	var f fixture
	failures := []string{`"status":"503","expected_response":"false"`, `"status":"0","error_code":"1050"`, `"status":"0","error_code":"1212"`, `"status":"404","expected_response":"true"`}
	for i := range 400 {
		url := fmt.Sprintf("http://ann:s3cret@shop.test/%c%c/%d?token=s3cret", 'a'+i%10, 'a'+i/10%10, i)
		f.iteration(second+time.Duration(i)*2*ms, 2*ms, 0, fmt.Sprintf(`"method":"PUT","name":%q,"url":%q,%s`, url, url, failures[i%4]))
	}
	records, steps := join(t, f.save(t), watched(origin, 2*second))
	if want := map[string]int64{"503": 100, "timeout": 100, "refused": 100}; !maps.Equal(steps[0].errors, want) || steps[0].ok.Count() != 100 || steps[0].Users != 1 {
		t.Errorf("errors = %v, %d successes, %d users", steps[0].errors, steps[0].ok.Count(), steps[0].Users)
	}
	names := records[0].Header.Requests
	if len(names) != maxNames+1 || names[0].Name != otherName || names[1].Name != "PUT /aa/{id}" {
		t.Errorf("names = %+v", names)
	}
	if text, _ := json.Marshal(records); strings.Contains(string(text), "s3cret") {
		t.Error("a credential is in the records")
	}
}

func TestACutOrGzippedFileIsRead(t *testing.T) {
	whole := new(fixture).closedLoop([]int{2, 2, 2, 2, 2}, 10*ms, 0)
	var zipped fixture
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write(whole.Bytes()); err != nil || w.Close() != nil {
		t.Fatal("cannot compress the fixture")
	}
	for _, f := range []*fixture{whole, &zipped} {
		f.Truncate(f.Len() - 70)
		if _, steps := join(t, f.save(t), watched(origin, 7*second)); !slices.Equal(usersOf(steps), []int{2}) {
			t.Errorf("users = %v", usersOf(steps))
		}
	}
}

func TestATestThatOutlastsTheWatchIsClipped(t *testing.T) {
	path := new(fixture).closedLoop(slices.Repeat([]int{3}, 12), 100*ms, 0).save(t)
	_, steps := join(t, path, watched(origin.Add(3*second), 4*second))
	if len(steps) != 1 || steps[0].Users != 3 || !within(steps[0].throughput(), 30, 0.05) {
		t.Errorf("users = %v, %.1f a second", usersOf(steps), steps[0].throughput())
	}
}

func TestAnUnusableFileIsRefusedBeforeAnyRecord(t *testing.T) {
	saved := func(text string) string {
		var f fixture
		f.WriteString(text)
		return f.save(t)
	}
	good := new(fixture).closedLoop([]int{1}, 500*ms, 0).String()
	for says, path := range map[string]string{
		"no such file":    filepath.Join(t.TempDir(), "absent.json"),
		"no HTTP request": saved(""),
		"line 1 ":         saved(`{"metrics":{"http_reqs":{"count":3}}}`),
		"line 10 ":        saved(good + "metric_name,timestamp\n" + good),
		"clocks":          saved(strings.ReplaceAll(good, "2030-", "2029-")),
	} {
		err := Join(path, watched(origin, 3*second), func(r record.Record) { t.Errorf("emitted %+v", r) })
		if !errors.Is(err, ErrBadFile) || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), path) {
			t.Errorf("err = %v; want it to say %q", err, says)
		}
	}
}

func TestTheRealK6(t *testing.T) {
	for name, scenario := range map[string]string{
		"users": `{executor: 'constant-vus', vus: 3, duration: '4s'}`,
		"rate":  `{executor: 'constant-arrival-rate', rate: 50, duration: '4s', preAllocatedVUs: 1, maxVUs: 1}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mock := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(10 * ms) }))
			defer mock.Close()
			dir := t.TempDir()
			script, results := filepath.Join(dir, "test.js"), filepath.Join(dir, "results.json.gz")
			text := fmt.Sprintf(`import http from 'k6/http'; import { sleep } from 'k6';
				export const options = { scenarios: { main: %s } };
				export function setup() { http.get('%[2]s/login'); }
				export default function () { http.get('%[2]s/orders/' + __ITER + '?key=1'); sleep(0.05); }`, scenario, mock.URL)
			if err := os.WriteFile(script, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			start := time.Now()
			k6 := exec.CommandContext(t.Context(), testtools.Optional(t, "k6"), "run", "--quiet", "--no-usage-report", "--address=", "--out", "json="+results, script)
			if output, err := k6.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			records, steps := join(t, results, watched(start, time.Since(start)))
			if h := records[0].Header; len(h.Requests) != 1 || h.Requests[0].Name != "GET /orders/{id}" || h.Target != mock.URL {
				t.Errorf("header = %+v", h)
			}
			m := steps[0]
			asUsers := m.Users == 3 && m.paused > 0
			asRate := m.Rate > 0 && m.dropped > 0
			if m.ok.Quantile(0.5) < 10*ms || asUsers != (name == "users") || asRate != (name == "rate") {
				t.Errorf("step = %+v, paused %s, %d dropped, p50 %s", m.Step, m.paused, m.dropped, m.ok.Quantile(0.5))
			}
		})
	}
}

func TestAFileThatPowerShellSavedGivesTheSameRecords(t *testing.T) {
	count := func(text string) (records int) {
		var f fixture
		f.WriteString(text)
		if err := Join(f.save(t), watched(origin, 3*second), func(record.Record) { records++ }); err != nil {
			t.Error(err)
		}
		return records
	}
	good := new(fixture).closedLoop([]int{1}, 500*ms, 0).String()
	utf16 := "\xff\xfe" + strings.Join(strings.Split(strings.ReplaceAll(good, "\n", "\r\n"), ""), "\x00") + "\x00"
	for _, text := range []string{"\ufeff" + good, utf16} {
		if got, want := count(text), count(good); got != want {
			t.Errorf("%d records, want %d", got, want)
		}
	}
}
