package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	redrawEvery = 250 * time.Millisecond
	// maxPartialBytes bounds a line that never ends, such as a progress bar's.
	maxPartialBytes = 16 << 10
)

// Live shows a run while it goes on. On an interactive terminal it redraws a
// few lines in place, under a line for each finished step; otherwise it writes
// only those. One Live can follow several runs, one after the other.
type Live struct {
	out      io.Writer
	terminal Terminal

	// mu guards the fields below. It is never held while writing, so that a
	// slow terminal cannot stall a collector.
	mu       sync.Mutex
	progress progress
	pending  []string // finished lines, not yet written
	partial  string   // what Write was given after its last line break
	closed   bool

	// drawing is held while writing, and is taken before mu.
	drawing sync.Mutex
	drawn   int // lines of the last frame

	wake      chan struct{}
	stop      chan struct{}
	stopped   chan struct{}
	closeOnce sync.Once
}

// NewLive starts a live view on w. The caller must Close it.
func NewLive(w io.Writer, t Terminal) *Live {
	l := &Live{out: w, terminal: t, wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go l.loop()
	return l
}

// Observe takes a record of the run. It is cheap, safe for concurrent use, and
// keeps no part of the record.
func (l *Live) Observe(r record.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.progress.observe(r, time.Now()) {
		l.enqueue(line)
	}
}

// SetTitle names what is being run, such as an experiment's variant and trial.
func (l *Live) SetTitle(title string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progress.title = title
}

// Write passes whole lines through, as they are, above the redrawn ones. Other
// output for the same terminal, such as a watched command's, must come this way
// or the next frame would erase it. Unlike Observe it waits for the terminal,
// so that no output is lost or piles up.
func (l *Live) Write(p []byte) (int, error) {
	l.mu.Lock()
	lines := strings.Split(l.partial+string(p), "\n")
	l.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		l.enqueue(line)
	}
	if l.closed || len(l.partial) > maxPartialBytes {
		l.flushPartial()
	}
	l.mu.Unlock()
	l.draw()
	return len(p), nil
}

// Close writes what is left and erases the redrawn lines. It may be called twice.
func (l *Live) Close() {
	l.closeOnce.Do(func() {
		l.mu.Lock()
		l.closed = true
		l.flushPartial()
		l.mu.Unlock()
		close(l.stop)
	})
	<-l.stopped
}

func (l *Live) flushPartial() {
	if l.partial != "" {
		l.enqueue(l.partial)
		l.partial = ""
	}
}

func (l *Live) enqueue(line string) {
	l.pending = append(l.pending, line)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *Live) loop() {
	defer close(l.stopped)
	var redraw <-chan time.Time
	if l.terminal.Interactive {
		ticker := time.NewTicker(redrawEvery)
		defer ticker.Stop()
		redraw = ticker.C
	}
	for {
		select {
		case <-l.stop:
			l.draw()
			return
		case <-l.wake:
		case <-redraw:
		}
		l.draw()
	}
}

// draw replaces the last frame in one write, so that it does not flicker. The
// cursor is never hidden: a killed process could not bring it back.
func (l *Live) draw() {
	l.drawing.Lock()
	defer l.drawing.Unlock()

	var frame []string
	l.mu.Lock()
	finished := l.pending
	l.pending = nil
	if l.terminal.Interactive && !l.closed {
		frame = l.progress.frame(l.terminal, time.Now())
	}
	l.mu.Unlock()

	var b strings.Builder
	if l.drawn > 0 {
		fmt.Fprintf(&b, "\r\x1b[%dA\x1b[J", l.drawn)
	}
	for _, line := range finished {
		b.WriteString(line + "\n")
	}
	// A line that wrapped would spoil the count of lines to erase, and the
	// window may have shrunk since the start.
	width := min(l.terminal.width(), windowWidth(l.out, l.terminal.width())) - 1
	for _, line := range frame {
		b.WriteString(ansi.Truncate(line, width, "…") + "\n")
	}
	l.drawn = len(frame)
	if b.Len() > 0 {
		// Progress is a courtesy: a closed terminal must not end the run.
		_, _ = io.WriteString(l.out, b.String())
	}
}
