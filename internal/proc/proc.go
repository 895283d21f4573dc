// Package proc owns the supervision of child processes: each runs in a process
// group of its own, which ends with it, with Stop, or with this program, even
// when that is killed outright. It knows nothing of what a child does, and
// imports no other part of the tool. It also trims this process's own memory.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// lingerGrace is how long the rest of a group gets to end once its leader has.
const lingerGrace = 2 * time.Second

// Command describes a child. Exactly one of Args and Shell is set.
type Command struct {
	Args  []string // the program and its arguments
	Shell string   // a line for the system's shell
	Dir   string
	// Env holds NAME=value pairs that are laid over this program's environment
	// or, with CleanEnv, are the whole of it.
	Env      []string
	CleanEnv bool
	// Stdout and Stderr may be the same writer. Nil discards.
	Stdout, Stderr io.Writer
	// User is the account to run as; nil is this program's.
	User *User
	// StopSignal asks the group to end; 0 means SIGTERM.
	StopSignal syscall.Signal
	// KeepBackground spares what the child leaves running when it exits by
	// itself: for a user's command whose purpose may be to start something.
	KeepBackground bool
}

// Process is a running child and its group.
type Process struct {
	cmd   *exec.Cmd
	group *group
	stop  chan time.Duration // carries the first Stop's grace
	once  sync.Once
	done  chan struct{}
	err   error // written before done is closed
}

// Start starts a child.
func Start(c Command) (*Process, error) {
	if (len(c.Args) == 0) == (c.Shell == "") {
		return nil, errors.New("a command needs either arguments or a shell line")
	}
	if c.StopSignal == 0 {
		c.StopSignal = syscall.SIGTERM
	}
	var cmd *exec.Cmd
	if c.Shell != "" {
		cmd = shellCommand(c.Shell)
	} else {
		cmd = exec.Command(c.Args[0], c.Args[1:]...)
	}
	program := cmd.Args[0]
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	if c.CleanEnv {
		cmd.Env = append([]string{}, c.Env...)
	}
	output, err := pipeOutput(cmd, c.Stdout, c.Stderr)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	group, err := startGroup(cmd, c)
	output.handOver()
	if err != nil {
		output.finish()
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	p := &Process{cmd: cmd, group: group, stop: make(chan time.Duration, 1), done: make(chan struct{})}
	go p.supervise(output, c.KeepBackground)
	return p, nil
}

// Run starts a child and waits for it. Cancelling ctx stops it.
func Run(ctx context.Context, c Command) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, err := Start(c)
	if err != nil {
		return err
	}
	select {
	case <-p.Done():
		return p.Err()
	case <-ctx.Done():
		p.Stop(lingerGrace)
		return ctx.Err()
	}
}

func (p *Process) supervise(output *output, keepBackground bool) {
	exited := make(chan struct{})
	go func() {
		p.err = p.cmd.Wait()
		close(exited)
	}()
	select {
	case <-exited:
		if !keepBackground {
			p.group.end(lingerGrace, exited)
		}
	case grace := <-p.stop:
		p.group.end(grace, exited)
		// The child may have moved itself to another group.
		_ = p.cmd.Process.Kill()
		<-exited
	}
	p.group.release()
	output.finish()
	close(p.done)
}

// PID returns the child's process id, which on Unix is also its group's.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the child and its group have ended, and all their output
// has been written.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err says how the child ended: nil for status 0 and until Done is closed,
// else usually an *exec.ExitError.
func (p *Process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

// Signal sends a signal to the child alone.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Stop asks the whole group to end, kills what is left of it after grace, and
// waits for Done. It may be called at any time, and again.
func (p *Process) Stop(grace time.Duration) {
	p.once.Do(func() { p.stop <- grace })
	<-p.done
}
