package experiment

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// shell runs a scenario's reset, restart, apply and undo commands.
type shell struct {
	dir, variant string
	// database becomes DATABASE_URL, unless the environment has its own.
	database string
	env      map[string]string
	secrets  []string
}

// run runs a command, if there is one. Its output is shown only if it fails.
func (s shell) run(ctx context.Context, kind, command string) error {
	if command == "" {
		return nil
	}
	env := []string{"CHOKEPOINT_VARIANT=" + s.variant}
	if s.database != "" && os.Getenv("DATABASE_URL") == "" {
		env = append(env, "DATABASE_URL="+s.database)
	}
	for name, value := range s.env {
		env = append(env, name+"="+value)
	}
	// A file without a name, not a pipe: a server that the command starts keeps
	// its output open, and would die of a pipe that closed.
	output, err := os.CreateTemp("", "chokepoint-"+kind+"-")
	if err != nil {
		return fmt.Errorf("run the %s command: %w", kind, err)
	}
	if os.Remove(output.Name()) != nil {
		defer os.Remove(output.Name()) // Windows can't while it is open
	}
	defer output.Close()

	err = proc.Run(ctx, proc.Command{Shell: command, Dir: s.dir, Env: env, Stdout: output, Stderr: output, KeepBackground: true})
	if err == nil {
		return nil
	}
	var tail proc.Tail
	if info, statErr := output.Stat(); statErr == nil {
		masker := secret.NewMasker(&tail, slices.Concat(s.secrets, secret.Passwords(command)))
		_, _ = io.Copy(masker, io.NewSectionReader(output, 0, info.Size()))
		_ = masker.Flush()
	}
	return fmt.Errorf("the %s command failed: %w%s", kind, err, &tail)
}

// masked returns text without the secrets, or any password written in it.
func masked(text string, secrets []string) string {
	return secret.Masked(text, slices.Concat(secrets, secret.Passwords(text)))
}
