package proc

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"time"
)

// drainTime bounds the wait for output after a group has ended. Only a process
// that left the group can hold a pipe open that long.
const drainTime = time.Second

// output copies a child's output. os/exec could, but its Wait would then not
// return while a grandchild holds the pipe, hiding that the child has died.
type output struct {
	readEnds, writeEnds []*os.File
	copying             sync.WaitGroup
}

func pipeOutput(cmd *exec.Cmd, stdout, stderr io.Writer) (*output, error) {
	o := &output{}
	var err error
	if cmd.Stdout, err = o.pipe(stdout); err != nil {
		return nil, err
	}
	if stdout != nil && reflect.ValueOf(stdout).Comparable() && stdout == stderr {
		cmd.Stderr = cmd.Stdout
	} else if cmd.Stderr, err = o.pipe(stderr); err != nil {
		o.handOver()
		o.finish()
		return nil, err
	}
	return o, nil
}

func (o *output) pipe(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.readEnds, o.writeEnds = append(o.readEnds, r), append(o.writeEnds, w)
	o.copying.Go(func() {
		if _, err := io.Copy(to, r); err != nil {
			// A full disk must not block the child.
			_, _ = io.Copy(io.Discard, r)
		}
	})
	return w, nil
}

// handOver closes this program's copies of the ends that the child writes to.
func (o *output) handOver() {
	for _, w := range o.writeEnds {
		w.Close()
	}
}

func (o *output) finish() {
	closeAll := func() {
		for _, r := range o.readEnds {
			r.Close()
		}
	}
	timer := time.AfterFunc(drainTime, closeAll)
	o.copying.Wait()
	timer.Stop()
	closeAll()
}

const (
	tailBytes = 4096
	tailLines = 20
)

// Tail is a writer that keeps the end of a child's output, for error messages.
// Its zero value is ready, and it is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(0, len(p)-tailBytes):]...)
	if extra := len(t.text) - tailBytes; extra > 0 {
		t.text = t.text[:copy(t.text, t.text[extra:])]
	}
	return len(p), nil
}

// String returns the last lines, each on a new line and indented so that they
// can follow a message, or "" when nothing was written.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.text), "?"))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	return "\n  " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n  ")
}
