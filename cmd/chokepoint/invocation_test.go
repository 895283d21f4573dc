//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// patience bounds every wait. Only a hang reaches it.
const patience = 5 * time.Minute

// outFolder is the --out of every measurement, within its working directory.
const outFolder = "out"

// invocation is one run of the binary, in a working directory of its own.
type invocation struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	exited         chan struct{}
}

// chokepoint prepares a command line. It sees no database of the developer's.
func chokepoint(t *testing.T, args ...string) *invocation {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	v := &invocation{t: t, cmd: exec.CommandContext(ctx, binary, args...), exited: make(chan struct{})}
	v.cmd.Dir, v.cmd.Stdout, v.cmd.Stderr, v.cmd.WaitDelay = t.TempDir(), &v.stdout, &v.stderr, patience
	v.cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "PG") || strings.HasPrefix(pair, "DATABASE_URL=")
	})
	return v
}

// measure prepares a command that saves its files and prints JSON.
func measure(t *testing.T, command string, args ...string) *invocation {
	return chokepoint(t, append([]string{command, "--json", "--out", outFolder}, args...)...)
}

// under lowers a limit, given as ulimit's arguments, for this invocation alone.
func (v *invocation) under(limit string) *invocation {
	v.cmd.Path = "/bin/sh"
	v.cmd.Args = append([]string{"sh", "-c", "ulimit " + limit + ` && exec "$@"`, "sh"}, v.cmd.Args...)
	return v
}

func (v *invocation) path(names ...string) string {
	return filepath.Join(append([]string{v.cmd.Dir}, names...)...)
}

func (v *invocation) withFile(name, content string) *invocation {
	v.t.Helper()
	must(v.t, os.WriteFile(v.path(name), []byte(content), 0o600))
	return v
}

func (v *invocation) start() *invocation {
	v.t.Helper()
	must(v.t, v.cmd.Start())
	go func() {
		_ = v.cmd.Wait() // exits reads the status
		close(v.exited)
	}()
	v.t.Cleanup(func() { <-v.exited })
	return v
}

// exits runs the command to its end, and wants one of codes. A kill is -1.
func (v *invocation) exits(codes ...int) *invocation {
	v.t.Helper()
	if v.cmd.Process == nil {
		v.start()
	}
	<-v.exited
	if !slices.Contains(codes, v.cmd.ProcessState.ExitCode()) {
		v.t.Fatalf("%v, want exit %v\n%s\n%.2000s", v.cmd.ProcessState, codes, &v.stderr, &v.stdout)
	}
	if strings.Contains(v.stderr.String(), "goroutine ") {
		v.t.Fatalf("it crashed:\n%s", &v.stderr)
	}
	return v
}

// complains wants each of phrases in the closing error message.
func (v *invocation) complains(phrases ...string) *invocation {
	v.t.Helper()
	_, message, found := strings.Cut(v.stderr.String(), "chokepoint: ")
	if !found {
		v.t.Fatalf("no error message in:\n%s", &v.stderr)
	}
	wantText(v.t, message, phrases...)
	return v
}

func (v *invocation) result() *result.Result {
	v.t.Helper()
	r := new(result.Result)
	if err := json.Unmarshal(v.stdout.Bytes(), r); err != nil {
		v.t.Fatalf("stdout is not a result alone: %v\n%.2000s\n%s", err, &v.stdout, &v.stderr)
	}
	return r
}

// reported runs `report` on what the invocation recorded.
func (v *invocation) reported() *invocation {
	return chokepoint(v.t, "report", "--json", v.path(outFolder, record.FileName))
}

// saved returns the result, once it has checked that the screen, result.json
// and the recording all give the same one.
func (v *invocation) saved() *result.Result {
	v.t.Helper()
	r := v.result()
	file, err := os.ReadFile(v.path(outFolder, "result.json"))
	must(v.t, err)
	for source, text := range map[string][]byte{"result.json": file, "report": v.reported().exits(0, 3).stdout.Bytes()} {
		if !bytes.Equal(text, v.stdout.Bytes()) {
			v.t.Errorf("%s differs from the live result:\n%s\nlive:\n%s", source, text, &v.stdout)
		}
	}
	page, err := os.ReadFile(v.path(outFolder, "report.html"))
	must(v.t, err)
	wantText(v.t, string(page), "</html>")
	return r
}

// untilMeasured waits until the recording on disk holds a success of a load step.
func (v *invocation) untilMeasured() *invocation {
	v.t.Helper()
	eventually(v.t, "a success in the recording", func() bool {
		select {
		case <-v.exited:
			v.t.Fatalf("it ended early:\n%s", &v.stderr)
		default:
		}
		var loading, measured bool
		err := record.ReadFiles([]string{v.path(outFolder)}, func(r record.Record) {
			if r.Step != nil {
				loading = r.Step.Purpose == record.PurposeLoad
			}
			measured = measured || loading && r.Load != nil && len(r.Load.Requests) > 0 && r.Load.Requests[0].OK.Count() > 0
		})
		return err == nil && measured
	})
	return v
}

// everythingWritten returns both streams and every file of the results, unpacked, by name.
func (v *invocation) everythingWritten() map[string]string {
	v.t.Helper()
	written := map[string]string{"stdout": v.stdout.String(), "stderr": v.stderr.String()}
	must(v.t, filepath.WalkDir(v.path(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if zip, zipErr := gzip.NewReader(bytes.NewReader(content)); zipErr == nil {
			content, err = io.ReadAll(zip)
		}
		written[entry.Name()] = string(content)
		return err
	}))
	return written
}

func (v *invocation) neverWrote(secrets ...string) {
	v.t.Helper()
	for name, content := range v.everythingWritten() {
		for _, secret := range secrets {
			if at := strings.Index(content, secret); at >= 0 {
				v.t.Errorf("%s holds %q: %.200s", name, secret, content[max(at-100, 0):])
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func wantText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in:\n%.3000s", phrase, text)
		}
	}
}

// prose is all that a result says in words of what happened.
func prose(r *result.Result) string {
	return strings.Join(append([]string{r.Verdict.Summary}, r.Warnings...), "\n")
}

func wantNoVerdict(t *testing.T, r *result.Result) {
	t.Helper()
	if v := r.Verdict; v.Limit != result.Unknown || v.Ceiling != nil || v.IfLifted != nil {
		t.Errorf("a verdict was drawn from broken data: %s: %s", v.Limit, prose(r))
	}
}

func onlyStep(t *testing.T, r *result.Result) result.Step {
	t.Helper()
	if len(r.Steps) != 1 {
		t.Fatalf("%d steps, want 1: %s", len(r.Steps), prose(r))
	}
	return r.Steps[0]
}
