// Package cli owns the command line: a file per command, each of which parses
// flags, calls one other package and prints. It measures and judges nothing.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/proc"
)

// The exit codes. They are a contract.
const (
	exitOK          = 0   // measured, whatever the verdict
	exitFailed      = 1   // could not measure
	exitUsage       = 2   // bad usage or input
	exitCheck       = 3   // a threshold or a capacity fell short, or a comparison found a regression
	exitInterrupted = 130 // with what was measured saved
)

// Env is all that a command sees of its process, so that tests run the whole
// command line in-process.
type Env struct {
	Args      []string // without the program's name
	Stdin     io.Reader
	Stdout    io.Writer
	Stderr    io.Writer
	LookupEnv func(string) (string, bool)
	// Insisted is closed at a second Ctrl-C. It may be nil.
	Insisted <-chan struct{}
}

func (e *Env) getenv(name string) string {
	value, _ := e.LookupEnv(name)
	return value
}

// Main runs the command line of this process and returns its exit code.
func Main() int {
	proc.ReleaseStartupPages()
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stopping = append(stopping, syscall.SIGHUP)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopping...)
	ctx, insisted := interruptions(signals)
	return Execute(ctx, &Env{
		Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, LookupEnv: os.LookupEnv, Insisted: insisted,
	})
}

// Execute runs one command line. Cancelling ctx is Ctrl-C.
func Execute(ctx context.Context, env *Env) int {
	root := newRoot(env)
	root.SetArgs(append([]string{}, env.Args...)) // cobra reads os.Args when given nil
	root.SetIn(env.Stdin)
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }

	root.SetFlagErrorFunc(plainFlagError)

	cmd, err := root.ExecuteContextC(ctx)
	var coded *exitError
	switch {
	case err == nil:
		return exitOK
	case !started:
		fmt.Fprintf(env.Stderr, "chokepoint: %v\nSee `%s --help`.\n", err, cmd.CommandPath())
		return exitUsage
	case errors.As(err, &coded):
		fmt.Fprintf(env.Stderr, "chokepoint: %v\n", err)
		return coded.code
	case ctx.Err() != nil:
		if errors.Is(err, context.Canceled) {
			err = errInterrupted
		}
		fmt.Fprintf(env.Stderr, "chokepoint: %v\n", err)
		return exitInterrupted
	default:
		fmt.Fprintf(env.Stderr, "chokepoint: %v\n", err)
		return exitFailed
	}
}

// plainFlagError keeps strconv's function names out of a flag's error.
func plainFlagError(_ *cobra.Command, err error) error {
	number, ok := errors.AsType[*strconv.NumError](err)
	if !ok || !errors.Is(number, strconv.ErrSyntax) || number.Func == "ParseBool" {
		return err
	}
	want := "a whole number"
	if number.Func == "ParseFloat" {
		want = "a number"
	}
	return fmt.Errorf("%s%q is not %s", strings.TrimSuffix(err.Error(), number.Error()), number.Num, want)
}

var errInterrupted = errors.New("interrupted")

// exitError carries an exit code. Any other error exits with exitFailed.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }

// usage marks err as the user's mistake. It keeps nil and an interruption as they are.
func usage(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &exitError{exitUsage, err}
}

func usagef(format string, args ...any) error {
	return usage(fmt.Errorf(format, args...))
}
