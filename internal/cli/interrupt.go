package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"
)

// echoTime is how soon a signal is the same one again: timeout(1) and other
// wrappers pass on what the whole process group has already got.
const echoTime = 100 * time.Millisecond

// interruptions returns a context that ends at the first signal, and a channel
// that is closed at the second.
func interruptions(signals <-chan os.Signal) (context.Context, <-chan struct{}) {
	ctx, cancel := context.WithCancel(context.Background())
	insisted := make(chan struct{})
	go func() {
		<-signals
		cancel()
		for first := time.Now(); time.Since(first) < echoTime; {
			<-signals
		}
		close(insisted)
	}()
	return ctx, insisted
}

// unlessInterrupted runs read, and gives it up when ctx ends. Nothing cancels
// the opening of a FIFO or a read of a terminal, so read is left behind for the
// process's exit to end: it must start nothing that needs cleaning up.
func unlessInterrupted[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil { // Ctrl-C also ends the writer of a pipe, which cuts the input short
			return value, err
		}
	case <-ctx.Done():
	}
	return none, ctx.Err()
}

// filter makes a command that only reads and prints stop at a signal.
func filter(newCommand func(*Env) *cobra.Command) func(*Env) *cobra.Command {
	return func(env *Env) *cobra.Command {
		command := newCommand(env)
		run := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			_, err := unlessInterrupted(cmd.Context(), func() (struct{}, error) { return struct{}{}, run(cmd, args) })
			return err
		}
		return command
	}
}
