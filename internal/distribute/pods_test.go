package distribute_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// runPods does a kubelet's work for each of three pods, and returns their logs.
// A key of secret like "NAME in 0" holds for that pod alone.
func runPods(t *testing.T, manifest string, secret names) (logs []string, failed error) {
	files, pod := unpack(t, manifest)
	mount := filepath.Dir(folder(t, files))
	logs = make([]string, 3)
	errs := make([]error, len(logs))
	var pods sync.WaitGroup
	for index := range logs {
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		for _, arg := range pod.Args {
			cmd.Args = append(cmd.Args, strings.NewReplacer("$(JOB_COMPLETION_INDEX)", strconv.Itoa(index), pod.Mounts[0].Path+"/", mount+"/").Replace(arg))
		}
		cmd.Dir, cmd.Env = t.TempDir(), []string{asPod + "=1"}
		for _, v := range pod.Env {
			cmd.Env = append(cmd.Env, v.Name+"="+cmp.Or(secret[fmt.Sprint(v.ValueFrom.Secret.Key, " in ", index)], secret[v.ValueFrom.Secret.Key]))
		}
		pods.Go(func() {
			log, err := cmd.CombinedOutput()
			logs[index], errs[index] = string(log), err
			if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
				t.Errorf("a pod, whose files are read-only, wrote %v", left)
			}
		})
	}
	pods.Wait()
	for index, err := range errs {
		if err != nil {
			return logs, fmt.Errorf("pod %d: %w\n%s", index, err, logs[index])
		}
	}
	return logs, nil
}

// runInTime gives the pods longer to start whenever the machine was too busy for them.
func runInTime(t *testing.T, path string, secret names, before func(), flags ...string) []string {
	t.Helper()
	for wait := 5 * time.Second; ; wait *= 2 {
		before()
		logs, err := runPods(t, manifest(t, path, nil, append(flags, "--start-in", wait.String())...), secret)
		if err == nil || !strings.Contains(err.Error(), "too late") || wait > 30*time.Second {
			must(t, err)
			return logs
		}
	}
}

func report(t *testing.T, wantCode int, logs []string) (r result.Result) {
	t.Helper()
	code, stdout, stderr := execute(t, nil, strings.Join(logs, ""), "report", "-", "--json")
	if code != wantCode {
		t.Fatalf("exit %d: %s", code, stderr)
	}
	must(t, json.Unmarshal([]byte(stdout), &r))
	return r
}

func TestThePodsLogsMergeIntoExactlyWhatTheServiceSaw(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var seen map[string]int
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Authorization") != "Bearer hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		mu.Lock()
		defer mu.Unlock()
		seen[r.URL.Path]++
		seen[string(body)]++
	}))
	defer service.Close()
	rows := "id\n"
	for i := range 1000 {
		rows += strconv.Itoa(i) + "\n"
	}
	path := folder(t, names{"rows.csv": rows, "in/body": "{{uuid}}", "scenario.yaml": `
target: ${TARGET}
auth: {bearer: "${TOKEN}"}
data: {file: rows.csv, order: unique}
requests: [{path: "/{{id}}", body_file: in/body}]
thresholds: ["throughput > 1000"]`})
	logs := runInTime(t, path, names{"TARGET": service.URL, "TOKEN": "hunter2"}, func() { mu.Lock(); seen = map[string]int{}; mu.Unlock() },
		"--rate", "20,50", "--duration", "1s", "--warmup", "0")

	r := report(t, 3, logs)
	if len(r.Steps) != 2 || r.Steps[0].OK != 20 || r.Steps[1].OK != 50 || r.Steps[1].Scheduled != 50 || r.Steps[1].Seconds != 1 {
		t.Errorf("the steps are %+v", r.Steps)
	}
	mu.Lock()
	defer mu.Unlock()
	for value, times := range seen {
		if times != 1 || len(seen) != 2*70 {
			t.Fatalf("%s was sent %d times, among %d values", value, times, len(seen))
		}
	}
	for _, log := range logs {
		if !strings.Contains(log, "No verdict") || strings.Contains(log, "hunter2") {
			t.Errorf("a pod's log is:\n%s", log)
		}
	}
	if code, _, stderr := execute(t, nil, logs[0]+logs[2], "report", "-"); code != 2 || !strings.Contains(stderr, "shard 1/3 is missing") {
		t.Errorf("without a log: exit %d: %s", code, stderr)
	}
}

func TestOnlyTheFirstPodWatchesAndAHungRequestShiftsNoStep(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/2" { // the second pod's first request
			<-r.Context().Done()
		}
		time.Sleep(10 * time.Millisecond)
	}))
	defer service.Close()
	path := folder(t, names{"scenario.yaml": `
target: ${TARGET}
database: ${DATABASE}
requests: ["/{{seq}}"]
load: {users: [2, 4], duration: 1s, warmup: 0s, timeout: 1h}`})
	logs := runInTime(t, path, names{"TARGET": service.URL, "DATABASE": "unusable", "DATABASE in 0": pgtest.Database(t)}, func() {})

	r := report(t, 0, logs)
	if len(r.Steps) != 2 || r.Steps[0].Errors["interrupted"] != 1 || r.Steps[1].Users != 4 || r.Steps[1].Failed != 0 || r.Run.Database == "" {
		t.Errorf("%+v has the steps %+v", r.Run, r.Steps)
	}
	if warnings := strings.Join(r.Warnings, "\n"); !strings.Contains(warnings, "1/3 gave up on the requests of step 1") {
		t.Errorf("the warnings are: %s", warnings)
	}
}

func TestAShardRefusesWhatItCannotKeepInStep(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	defer service.Close()
	soon := fmt.Sprintf(" --start-at %d", time.Now().Add(time.Hour).Unix())
	for flags, want := range map[string]string{
		"--users 2 --shard 0/2":                                 "needs --start-at",
		"--users 2 --shard 3/2" + soon:                          "takes I/N",
		"--users 2 --shard 0/0" + soon:                          "takes I/N",
		"--users 2 --shard 0/2 --start-at noon":                 "or Unix seconds",
		"--users 2 --shard 2/2 --start-at 2001-01-01T00:00:00Z": "too late",
		"--users 2 --shard 0/2 --start-at 2200-01-01T00:00:00Z": "a nearer --start-at",
		"--shard 0/2" + soon:                                    "a ramp",
		"--users 2 --prove --shard 0/2" + soon:                  "--prove",
		"--users 2 --service false --shard 0/2" + soon:          "`service`",
		"--users 2,4 --requests 9 --shard 0/2" + soon:           "add --duration",
		"--users 2 --drain 1ms --shard 0/2" + soon:              "--drain must be",
		"--users 2 --json":                                      "takes stdout",
	} {
		code, _, stderr := execute(t, nil, "", append([]string{"run", service.URL, "--record-to-log"}, strings.Fields(flags)...)...)
		if code != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, want %q in: %s", flags, code, want, stderr)
		}
	}
}
