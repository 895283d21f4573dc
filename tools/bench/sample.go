//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// sample is one run of one tool.
type sample struct {
	length     time.Duration // as asked for
	requests   float64       // that succeeded
	cpu        time.Duration
	residentMB float64

	// Only chokepoint's runs have these.
	p99MS              float64
	lagP50MS, lagP99MS float64
	truthMS            float64 // the p99 that a freeze must cause
}

func (s sample) perSecond() float64    { return s.requests / s.length.Seconds() }
func (s sample) microsEach() float64   { return 1e6 * s.cpu.Seconds() / s.requests }
func (s sample) peakResident() float64 { return s.residentMB }

// samples are the rounds of one contender.
type samples []sample

func (rounds samples) median(figure func(sample) float64) float64 {
	var values []float64
	for _, s := range rounds {
		values = append(values, figure(s))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// contender makes one sample.
type contender func(context.Context) (sample, error)

// interleave runs each contender once a round, and starts each round with the
// next one, so that a drift in the machine falls on all alike.
func interleave(ctx context.Context, rounds int, contenders ...contender) ([]samples, error) {
	all := make([]samples, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			s, err := contenders[i](ctx)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], s)
		}
	}
	return all, nil
}

func find(program string) (string, error) {
	path, ok := testtools.Find(program)
	if !ok {
		return "", fmt.Errorf("%s is not installed; `scripts/install-test-tools base bench` installs it", program)
	}
	return path, nil
}

// execute runs a program in the bench's folder, and returns what it printed and
// what it cost.
func (b *bench) execute(ctx context.Context, program string, args ...string) (output []byte, cost sample, err error) {
	if !filepath.IsAbs(program) {
		if program, err = find(program); err != nil {
			return nil, cost, err
		}
	}
	var stdout bytes.Buffer
	var stderr proc.Tail
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.dir, &stdout, &stderr
	// With a database in its environment, chokepoint would watch it too.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "PG") || strings.HasPrefix(pair, "DATABASE_URL=")
	})
	if err := cmd.Start(); err != nil {
		return nil, cost, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for poll := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-poll:
			cost.residentMB = max(cost.residentMB, peakResidentMB(cmd.Process.Pid))
		case err := <-exited:
			if err != nil {
				return nil, cost, fmt.Errorf("%s: %w%s", filepath.Base(program), err, &stderr)
			}
			cost.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			return stdout.Bytes(), cost, nil
		}
	}
}

// peakResidentMB is 0 once the process has ended. The peak that wait reports
// would not do: it starts from the parent's size, which is more than wrk's.
func peakResidentMB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kiB float64
	_, _ = fmt.Sscan(peak, &kiB)
	return kiB * 1024 / bytesInMB
}
