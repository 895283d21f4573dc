//go:build unix

package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
)

// briefly is the shortest load that leaves a recording.
var briefly = []string{"--users", "1", "--requests", "3", "--warmup", "0s"}

func emptyReplies(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOutKeepsWhatItHeld(t *testing.T) {
	t.Parallel()
	url, out := emptyReplies(t), t.TempDir()
	read := func(names ...string) []byte {
		t.Helper()
		content, err := os.ReadFile(filepath.Join(names...))
		must(t, err)
		return content
	}
	// keeps runs a command into out, and wants the files that were there in the folder that it names.
	keeps := func(files []string, args ...string) {
		t.Helper()
		before := map[string][]byte{}
		for _, name := range files {
			before[name] = read(out, name)
		}
		v := chokepoint(t, append(args, "--out", out)...).withFile("s.yaml", "target: "+url+"\nrepeats: 1\nvariants: [{name: b, load: {users: 2}}]")
		_, kept, _ := strings.Cut(v.exits(0).stderr.String(), "they are kept in ")
		kept, _, _ = strings.Cut(kept, ".\n")
		for name, content := range before {
			if !bytes.Equal(read(kept, name), content) {
				t.Errorf("%s changed %s", args[0], name)
			}
		}
	}
	run, experiment := append([]string{"run", url}, briefly...), append([]string{"experiment", "s.yaml"}, briefly...)
	ofRun := []string{record.FileName, "result.json", "report.html"}
	chokepoint(t, append(run, "--out", out)...).exits(0)
	keeps(ofRun, run...)

	recording := read(out, record.FileName)
	keeps(ofRun[1:], "report", out)
	keeps(ofRun[1:], "compare", out, out)
	chokepoint(t, "run", url, "--out", out, "--gauge", "depth="+url+"#depth").exits(1) // it fails before it records
	if !bytes.Equal(read(out, record.FileName), recording) {
		t.Error("a command that recorded nothing changed the recording")
	}
	keeps(ofRun, experiment...)
	keeps([]string{"result.json", filepath.Join("trials", "00-baseline", "1", record.FileName)}, run...)
}

func TestASignalEndsTheWaitForInput(t *testing.T) {
	t.Parallel()
	url := emptyReplies(t)
	for i, line := range []string{
		"import -", "anonymize -", "report -", "run URL --check -d @-", "import FIFO", "anonymize FIFO", "report FIFO", "compare FIFO FIFO",
		"run FIFO --check", "run URL --data-file FIFO", "run URL --cacert FIFO", "experiment FIFO", "distribute FIFO --workers 1 --image i",
	} {
		t.Run(line, func(t *testing.T) {
			fifo := filepath.Join(t.TempDir(), "input")
			must(t, syscall.Mkfifo(fifo, 0o600))
			// It is open for both, so that it waits for no reader and never ends.
			input, err := os.OpenFile(fifo, os.O_RDWR, 0)
			must(t, err)
			defer input.Close()
			v := chokepoint(t, strings.Fields(strings.NewReplacer("URL", url, "FIFO", fifo).Replace(line))...)
			v.cmd.Stdin = input
			v.start()
			go func() { <-v.exited; input.Close() }()
			_, err = input.Write(bytes.Repeat([]byte("\n"), 200_000)) // more than a pipe holds: it is reading by then
			must(t, err)
			must(t, v.cmd.Process.Signal([]os.Signal{syscall.SIGINT, syscall.SIGTERM}[i%2]))
			v.exits(130).complains("interrupted")
		})
	}
}

func TestASignalEndsACheckThatGetsNoReply(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	defer server.Close()
	v := chokepoint(t, "run", server.URL, "--check", "--timeout", "1h").start()
	select {
	case <-asked:
		must(t, v.cmd.Process.Signal(syscall.SIGINT))
	case <-v.exited:
	}
	v.exits(130)
}

func TestAGuessedEncodingIsSaidAndRecorded(t *testing.T) {
	t.Parallel()
	const warning = "rows.csv stops being UTF-8 at line 3"
	args := append([]string{emptyReplies(t) + "/{{name}}", "--data-file", "rows.csv"}, briefly...)
	v := measure(t, "run", args...).withFile("rows.csv", "name\nMüller\nJos\xe9\n").exits(0)
	wantText(t, v.stderr.String(), warning)
	wantText(t, strings.Join(v.saved().Warnings, "\n"), warning)
}
