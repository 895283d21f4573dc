//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
)

// bench is what every part measures with.
type bench struct {
	binary string // chokepoint
	dir    string // for the tools' files
	nginx  *nginx
	rounds int
	scale  int // multiplies the length of every run
	out    io.Writer
}

func main() {
	b := &bench{out: os.Stdout}
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	wanted := flag.String("parts", strings.Join(names, ","), "the parts to run")
	flag.IntVar(&b.rounds, "rounds", 5, "interleaved rounds; memory and large files take one")
	flag.IntVar(&b.scale, "scale", 1, "make every run this many times as long")
	flag.StringVar(&b.binary, "binary", "", "the chokepoint to measure (default: build this checkout)")
	flag.Parse()

	chosen := strings.Split(*wanted, ",")
	if b.rounds < 1 || b.scale < 1 || slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }) {
		fmt.Fprintf(os.Stderr, "bench: -rounds and -scale must be above zero, and -parts from %s\n", strings.Join(names, ","))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, chosen)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run goes on after a part fails, as the others' figures are still good.
func (b *bench) run(ctx context.Context, chosen []string) error {
	dir, err := proc.NewTempDir("chokepoint-bench-", nil)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Remove() }() // the figures stand either way
	b.dir = dir.Path
	if err := b.build(ctx); err != nil {
		return err
	}
	if b.nginx, err = startNginx(ctx, b.dir); err != nil {
		return err
	}
	defer b.nginx.Stop(time.Second)

	fmt.Fprintf(b.out, "Medians of %d interleaved rounds (memory alone and large files: one) on %s/%s with %d cores, which nginx's one process shares.\n",
		b.rounds, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Fprintln(b.out, "CPU is the whole process's user and system time, its start and its report included. Memory is its peak resident size.")
	var targets []target
	var errs []error
	for _, p := range parts {
		if !slices.Contains(chosen, p.name) || ctx.Err() != nil {
			continue
		}
		fmt.Fprintf(os.Stderr, "Measuring %s\n", p.name)
		met, err := p.measure(ctx, b)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", p.name, err))
		}
		targets = append(targets, met...)
	}
	printTargets(b.out, targets)
	return errors.Join(errs...)
}

// build makes the binary as a release does: static, so without libc's memory.
func (b *bench) build(ctx context.Context) (err error) {
	if b.binary != "" {
		b.binary, err = filepath.Abs(b.binary)
		return err
	}
	b.binary = filepath.Join(b.dir, "chokepoint")
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.binary,
		"github.com/chokepoint/chokepoint/cmd/chokepoint")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("cannot build chokepoint: %w", err)
	}
	return nil
}

func (b *bench) seconds(n int) time.Duration { return time.Duration(n*b.scale) * time.Second }
