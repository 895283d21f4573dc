// Command remake measures the recorded runs of the lab's page again, and takes
// the README's screenshot of a real report. Run it from the repository's root,
// on a quiet machine. The screenshot needs Chromium.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/report/view"
)

const recordedDir = "internal/lab/web/runs/recorded"

func main() {
	recordings := flag.Bool("runs", true, "remake "+recordedDir)
	picture := flag.Bool("screenshot", true, "remake "+screenshotFile)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := remake(ctx, *recordings, *picture)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "remake:", err)
		os.Exit(1)
	}
}

func remake(ctx context.Context, recordings, picture bool) (err error) {
	if _, err := os.Stat(recordedDir); err != nil {
		return fmt.Errorf("%w; run this from the repository's root", err)
	}
	scratch, err := os.MkdirTemp("", "chokepoint-remake-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	program := filepath.Join(scratch, "chokepoint.exe") // Windows needs the suffix, and no other system minds
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", program, "./cmd/chokepoint").CombinedOutput(); err != nil {
		return fmt.Errorf("build chokepoint: %w\n%s", err, output)
	}
	if recordings {
		if err := recordPresets(ctx, program, scratch); err != nil {
			return err
		}
	}
	if picture {
		return photographDemo(ctx, program, scratch)
	}
	return nil
}

// recordPresets replaces the recorded runs, once all of them have been measured.
func recordPresets(ctx context.Context, program, scratch string) (err error) {
	server, err := pglocal.Start(ctx, pglocal.Options{Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	site := demo.Options{Executable: program, Log: os.Stderr}
	if site.Database, err = server.CreateDatabase(ctx, "lab"); err != nil {
		return err
	}
	fresh := filepath.Join(scratch, "recorded")
	if err := os.Mkdir(fresh, 0o755); err != nil {
		return err
	}

	var index []runs.Entry
	for _, e := range setup.Experiments {
		for _, preset := range e.Presets {
			settings, err := e.ParseQuery(preset.Query)
			if err != nil {
				return err
			}
			entry := runs.Entry{ID: e.Name + "-" + preset.Name, Experiment: e.Name, Switches: settings.Query()}
			r, err := runs.Measure(ctx, settings, site, investigate.Options{OutDir: scratch})
			if err != nil {
				return fmt.Errorf("%s: %w", entry.ID, err)
			}
			fmt.Printf("%-20s %12s  %s\n", entry.ID, view.Rate(r, view.Peak(r)), r.Verdict.Limit)
			if err := os.Rename(filepath.Join(scratch, record.FileName), filepath.Join(fresh, entry.File())); err != nil {
				return err
			}
			index = append(index, entry)
		}
	}
	if err := writeIndex(filepath.Join(fresh, runs.IndexFile), index); err != nil {
		return err
	}
	if err := os.RemoveAll(recordedDir); err != nil {
		return err
	}
	return os.CopyFS(recordedDir, os.DirFS(fresh))
}

func writeIndex(path string, index []runs.Entry) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return errors.Join(encoder.Encode(index), file.Close())
}
